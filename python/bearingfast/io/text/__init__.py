"""Delimited text and LabVIEW's LVM: find the layout in the first lines, then parse the rows."""
