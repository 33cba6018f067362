# Publishes the book. Once, in the repository's Settings > Pages, set Source to "GitHub Actions".
name: Pages

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages-${{ github.ref }}

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install PyTorch without its GPU libraries
        run: |
          python -m venv .venv
          .venv/bin/pip install --no-deps -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu
      - run: make book
        env:
          TSADLIB_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - name: Check the notebooks against their sources, and the pages in Chromium
        run: .venv/bin/pytest tests/test_notebooks.py tests/test_pages.py --require-browser
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: _build/html/_sources/notebooks

  # Colab opens a notebook only from a repository, and these have the first cell that it needs.
  colab:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - run: git switch --orphan colab
      - uses: actions/download-artifact@v4
        with:
          name: notebooks
          path: notebooks
      - name: Replace the branch colab
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git add notebooks
          git commit --message "Notebooks for Colab, from $GITHUB_SHA"
          git push --force origin colab

  deploy:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
