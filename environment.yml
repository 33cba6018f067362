# conda env create -f environment.yml, from the root of a clone
name: tsadlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - bokeh>=3.6,<4
  - chardet>=7.4.3,<8
  - filelock>=3.16
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2
  - pillow>=10
  - pooch>=1.8
  - pyarrow>=16
  - pytorch-cpu>=2.11,<3 # for an NVIDIA GPU, pytorch-gpu
  - requests>=2.33
  - rich>=13
  - safetensors>=0.4.3
  - scikit-learn>=1.6
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # The book
  - beautifulsoup4
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - jupytext>=1.17
  - nbclient
  # The tests
  - distributed>=2024.8
  - hypothesis
  - mypy
  - nbval
  - pandas-stubs
  - pypdf
  - pytest
  - pytest-cov
  - pytest-xdist
  - ruff
  - pip
  - pip:
      - playwright
      - sphinx-mathjax-offline
      - sphinx-revealjs>=3
      - typer>=0.35
      - --editable .
