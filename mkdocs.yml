site_name: bsmkit
use_directory_urls: false  # so that the pages open from a folder, with no server
theme:
  name: readthedocs
  highlightjs: false  # it would load from the network
extra_css: [manual.css]
exclude_docs: hooks/
hooks: [docs/hooks/references.py, docs/hooks/repository.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - bsmkit: index.md
      - own-samples.md
      - running.md
  - Studies: [dilepton.md, monojet.md, tables.md, constraints.md, multilabel.md]
  - Samples: [simulation.md, files.md, clusters.md]
  - Method: [events.md, classifiers.md, likelihood.md, statistics.md]
  - Publishing: [figures.md, exports.md, papers.md]
  - Reference: [commands.md, config.md, settings.md, expressions.md, bounds.md]
  - Project: [benchmarks.md, architecture.md]
