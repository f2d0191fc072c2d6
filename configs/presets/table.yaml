# Any table: each column but the label is a feature.
study: table
