scheduler: greedy
rerun-incomplete: true
