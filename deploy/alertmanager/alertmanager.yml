# Mail goes to Compose's Mailpit. Put in your own server and addresses, or another kind of receiver.
global:
  smtp_smarthost: mailpit:1025
  smtp_from: alertmanager@hospital.example
  smtp_require_tls: false # for Mailpit only

# One fault often raises alerts for several slices, so a model's alerts make one message.
route:
  receiver: model-owners
  group_by: [model]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4d
  routes:
    - matchers: ['severity="page"']
      receiver: on-call
      repeat_interval: 1d

receivers:
  - name: on-call
    email_configs:
      - to: on-call@hospital.example
        send_resolved: true
  - name: model-owners
    email_configs:
      - to: model-owners@hospital.example
        send_resolved: true
