from rocfront.cli.app import main

main()
