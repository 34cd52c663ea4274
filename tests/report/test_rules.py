"""The report's rules, through Snakemake."""

from citesphere.simulate import Design, write_experiment
from running import snakemake


def test_figures_appear_with_their_captions_in_snakemakes_report(tmp_path):
    design = Design(samples=1, cells=300, spike_in_share=0.3, antibodies=1, isotypes=0)
    write_experiment(tmp_path, design, "csv", {"figures": {"dpi": 72}})
    (tmp_path / "results/figures").mkdir(parents=True)
    (tmp_path / "results/figures/mine.pdf").write_text("edited")
    snakemake(tmp_path)
    snakemake(tmp_path, "--report", "snakemake.html")
    page = (tmp_path / "snakemake.html").read_text(encoding="utf-8")
    assert "From counts to calls.</strong>" in page
    assert all(name in page for name in ("nulls.png", "nulls.pdf", "report.html"))
    assert (tmp_path / "results/figures/mine.pdf").read_text() == "edited"
