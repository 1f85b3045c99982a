- id: rca-azure-catalog
  name: Validate the rca-azure catalog and configuration
  entry: rca-azure catalog validate
  language: python
  files: (^|/)(rca\.ya?ml|catalog/[^/]+\.ya?ml)$
  # Duplicates show only when the files are read together.
  require_serial: true
