# Human cord blood with mouse spike-in cells, as in Zhang et al. (2020).
# The counts are from Stoeckius et al. (2017, GSE100866), and the labels from Zhang et al.
#   snakemake --directory config/examples/cord-blood --cores 2
samples: config/samples.tsv
method: paper

# The table has no RNA: its labels mark the mouse cells.
columns:
  label: transcriptomic_label
controls:
  labels: [MOUSE]

background:
  model: nb

downloads:
  - path: downloads/cord-blood.csv
    url: https://raw.githubusercontent.com/jssong-lab/SAGACITE/cd00b135b03b0d1e6f6d7849876d2829da81c1c2/data/human_CBMC_ADT_raw_w_label.csv
    sha256: ac23751baf33b792f600ba04f7d3fae6a9219f95d9ca5eec3eb7a5b785933aa6
    local: ../../../../shared/data/cbmc/counts.csv.gz
