# `mkdocs build` writes the manual to site/, and `mkdocs serve` shows it. Neither needs a network.
site_name: bearingfast
strict: true
use_directory_urls: false  # so that the pages also open from disk
hooks: [docs/hooks.py]  # gathers the pages and generates the reference
watch: [README.md, python]

theme:
  name: readthedocs
  highlightjs: false  # it would come from the network; Pygments colours the code instead
  navigation_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - tables
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives the same headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              warn_missing_types: false
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            signature_crossrefs: true
