description: Gene signatures, scored in every sample that has RNA counts.
type: object
additionalProperties: false
default: {}
properties:
  gmt:
    description: GMT files of gene sets. A line has a name, a description and genes, as symbols or Ensembl ids.
    type: array
    items: {type: string, minLength: 1}
    uniqueItems: true
    default: []
  builtin:
    description: >-
      Whether the built-in cell-type sets are scored. auto scores them where gmt is empty.
      A built-in set that controls.signatures names is always scored.
    type: [boolean, string]
    enum: [auto, true, false]
    default: auto
  bins:
    description: The number of bins of mean expression. A gene is compared with the others in its bin.
    type: integer
    minimum: 1
    maximum: 1000
    default: 50
  label:
    description: Whether each cell is labelled with its best significant signature. Labels that you give come first.
    type: boolean
    default: true
