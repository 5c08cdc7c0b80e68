name: find_outliers
description: Finds the rows of a table whose value in one column lies far from the rest.

parameters:
  - name: table
    type: DataFrame
    required: true
    description: The data.
  - name: column
    type: str
    required: true
    description: The name of a numeric column.

returns:
  - name: outliers
    type: DataFrame
    description: The unusual rows.
  - name: description
    type: str
    description: How many there are.

configurations:
  fence: 1.5 # How far beyond the quartiles a value must be, in interquartile ranges.
