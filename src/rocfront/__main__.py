from rocfront.cli import main

main()
