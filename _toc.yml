format: jb-book
root: book/intro
parts:
  - caption: Start
    chapters:
      - file: book/setup
      - file: notebooks/01_anomalies
      - file: notebooks/02_primer

  - caption: Telemanom
    chapters:
      - file: book/telemanom
      - file: notebooks/11_forecaster
      - file: notebooks/12_threshold
      - file: notebooks/13_pruning
      - file: notebooks/14_nasa
      - file: notebooks/15_build_telemanom

  - caption: MSCRED
    chapters:
      - file: book/mscred
      - file: notebooks/21_signatures
      - file: notebooks/22_network
      - file: notebooks/23_diagnosis
      - file: notebooks/24_build_mscred

  - caption: OracleAD
    chapters:
      - file: book/oraclead
      - file: notebooks/31_structure
      - file: notebooks/32_dual_score
      - file: notebooks/33_servers
      - file: notebooks/34_build_oraclead

  - caption: MAF-LSTM
    chapters:
      - file: book/maflstm
      - file: notebooks/41_scales
      - file: notebooks/42_mahalanobis
      - file: notebooks/43_ablations
      - file: notebooks/44_build_maflstm

  - caption: Judging
    chapters:
      - file: book/judging
      - file: notebooks/51_metrics
      - file: notebooks/52_baselines
      - file: notebooks/53_alarms
      - file: notebooks/54_side_by_side
      - file: notebooks/55_published

  - caption: Practice
    chapters:
      - file: notebooks/61_own_data
      - file: notebooks/62_streams
      - file: notebooks/63_speed
      - file: notebooks/64_own_detector

  - caption: Appendix
    chapters:
      - file: book/numbers
        sections:
          - glob: notebooks/9?_numbers_*
      - file: book/teaching
      - file: book/notation
      - file: book/glossary
      - file: book/api
        sections:
          - file: book/api/detectors
          - file: book/api/data
          - file: book/api/metrics
          - file: book/api/equations
          - file: book/api/plots
      - file: book/command_line
      - file: book/references
