site_name: riskwatch
site_description: A production monitor for binary risk models whose labels arrive late
strict: true
use_directory_urls: false  # so that the built site also opens from a folder
theme:
  name: mkdocs
  highlightjs: false  # which would be fetched from another site
  navigation_depth: 2
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorial:
      - tutorial/first-look.md
      - tutorial/your-own-model.md
  - How-to guides:
      - how-to/silent-trial.md
      - how-to/stays.md
      - how-to/audited-labels.md
      - how-to/long-horizon.md
      - how-to/missed-visits.md
      - how-to/many-models.md
      - how-to/databases.md
      - how-to/notifications.md
      - how-to/sign-in.md
      - how-to/deploy.md
      - runbook.md
      - how-to/pockets.md
      - how-to/remedies.md
      - how-to/record-changes.md
      - how-to/review.md
      - how-to/python.md
  - Reference:
      - reference/glossary.md
      - reference/configuration.md
      - reference/commands.md
      - reference/input.md
      - reference/report.md
      - reference/rules.md
      - reference/acceptances-and-silences.md
      - reference/metrics.md
      - reference/records.md
      - reference/gauges.md
      - reference/http-api.md
      - reference/python.md
  - Explanation:
      - explanation/verdict.md
      - explanation/alerts.md
      - explanation/late-labels.md
      - explanation/feeds.md
      - explanation/privacy.md
  - Methods:
      - methods/metrics.md
      - methods/alerts.md
      - methods/pockets.md
      - methods/decisions.md
      - benchmarks.md
  - Contributing: contributing.md
