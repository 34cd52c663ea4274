type: object
description: What the figures and the report show. No setting here changes a call.
additionalProperties: false
default: {}
properties:
  title:
    type: string
    minLength: 1
    default: CITE-seq report
    description: The heading of the report.
  sphere:
    type: array
    items: {type: string}
    uniqueItems: true
    maxItems: 3
    default: []
    description: >-
      Up to three antibodies for the sphere and the comparison of transforms. The rest of the three are those that best
      tell cells apart.
  featured:
    type: array
    items: {type: string}
    uniqueItems: true
    maxItems: 8
    default: []
    description: >-
      Up to eight antibodies for the figures of proportions and of null diagnostics. Left empty, each figure picks its
      own from the data.
  pairs:
    type: object
    additionalProperties: {type: string}
    default: {}
    description: >-
      Signature name to the antibody that should agree with it. Any other signature is set against the antibody whose
      calls match it best.
  dpi:
    type: integer
    minimum: 72
    maximum: 600
    default: 300
    description: Dots an inch of the PNG files, and of the point clouds inside the PDF files.
