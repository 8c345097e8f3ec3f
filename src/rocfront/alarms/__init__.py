"""Limits on false alarms a day, which are counted on a record of readings in time and not on a sample of rows."""
