"""From the stored tables to people.csv, episodes.csv and summary.csv. docs/study.md is the manual.

results ─▶ cache ─▶ stored ─▶ tally (persons, spans, sums, episodes) ─▶ measures ─▶ tables
"""
