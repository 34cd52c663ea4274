type: object
description: What the `export` target writes.
additionalProperties: false
default: {}
properties:
  rna:
    type: boolean
    default: false
    description: Add the RNA counts to the .h5mu and to the Seurat folder.
