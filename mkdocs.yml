site_name: radstudy
site_description: Brain-tumour MRI radiomics, from scans and a spreadsheet to a validated model and a report
theme: readthedocs
strict: true
exclude_docs: "*.py"
markdown_extensions: [tables, toc]
