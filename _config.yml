title: Time-Series Anomaly Detection
author: the tsadlib authors
copyright: "2027"

only_build_toc_files: true
# Without ".*" Sphinx reads .venv. Numbered sources reach the book as executed notebooks.
exclude_patterns:
  [".*", _build, build, benchmarks, tests, tools, tsadlib, "book/[0-9]*.md", "**.ipynb_checkpoints"]
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  recursive_update: true
  local_extensions: { tools.website: . }
  config:
    # Jupyter Book's list, with MathJax bundled and without sphinx_thebe, whose script throws.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - tools.website
    autodoc_default_options:
      members: true
      # scikit-learn adds these to every estimator.
      exclude-members: set_fit_request, set_predict_request, set_decision_function_request
    autodoc_member_order: bysource
    autodoc_typehints: none # the docstrings give shapes, which say more
    # These two keep an entry such as `start, stop : int` in one piece.
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    strip_signature_backslash: true # or `warmup_` loses its underscore
    toc_object_entries_show_parents: hide
    html_theme_options: { navbar_persistent: [] } # or there are two search boxes
    html_context: { default_mode: auto } # or a first visit logs an error
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    templates_path: [book/_templates]
    # Sphinx wraps an equation of several lines in `split`, where MathJax refuses a \tag.
    mathjax3_config: { tex: { environments: { split: ["", ""] } } }
    myst_heading_anchors: 3
    nb_render_markdown_format: myst # maths and links in Markdown outputs
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
