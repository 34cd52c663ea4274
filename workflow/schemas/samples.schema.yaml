$schema: https://json-schema.org/draft/2020-12/schema
description: One row of the sample sheet. Any other column is copied to obs.
type: object
required: [sample, counts]
properties:
  sample:
    description: The sample's name, which its result files take.
    type: string
    minLength: 1
  counts:
    description: A file or folder with antibody counts, RNA counts or both.
    type: string
    minLength: 1
  rna:
    description: RNA counts, where they are in a separate file.
    type: string
    default: ""
  cells:
    description: A table whose first column is the barcode, with any of the config's columns.
    type: string
    default: ""
  empty:
    description: Counts of empty droplets, or the unfiltered matrix to pick them from.
    type: string
    default: ""
  condition:
    description: Groups samples in figures.
    type: string
    default: ""
