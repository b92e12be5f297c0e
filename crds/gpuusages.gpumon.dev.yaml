# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpuusages.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
    argocd.argoproj.io/sync-options: "Prune=false,Delete=false"
    helm.sh/resource-policy: "keep"
    kustomize.toolkit.fluxcd.io/prune: "disabled"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuUsage"
    plural: "gpuusages"
    singular: "gpuusage"
  scope: "Cluster"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              closed:
                description: "A closed day never changes."
                type: "boolean"
              currency:
                description: "Of the prices."
                type: "string"
              day:
                description: "In UTC."
                type: "string"
              from:
                description: "Later than midnight on the day that the ledger began."
                type: "string"
              nodes:
                description: "Until it closes: how long each node was there."
                items:
                  properties:
                    gpus:
                      description: "How many cards each of them has."
                      type: "integer"
                    model:
                      description: "The card's model."
                      type: "string"
                    seconds:
                      additionalProperties:
                        type: "integer"
                      description: "By a hash of the Node's UID."
                      type: "object"
                  required:
                  - "gpus"
                  - "model"
                  - "seconds"
                  type: "object"
                type: "array"
              prices:
                description: "Those in force on the day."
                items:
                  properties:
                    model:
                      description: "A part of the model's name, such as H100. The\
                        \ longest that fits counts."
                      pattern: "^[!-~]([ -~]{0,62}[!-~])?$"
                      type: "string"
                    perHour:
                      description: "A decimal number in quotes, such as \"2.90\"."
                      pattern: "^[0-9]{1,9}(\\.[0-9]{1,6})?$"
                      type: "string"
                  required:
                  - "model"
                  - "perHour"
                  type: "object"
                type: "array"
              rows:
                description: "By team, workload and model."
                items:
                  properties:
                    idle:
                      description: "Allocated time in which the holder did no work."
                      type: "integer"
                    illegal:
                      description: "Time with an illegal process, once for each GPU."
                      type: "integer"
                    joules:
                      description: "The cards' energy."
                      type: "integer"
                    model:
                      description: "The card's model."
                      type: "string"
                    namespace:
                      description: "The workload's namespace."
                      type: "string"
                    team:
                      description: "In brackets for what is no team's: (unallocated),\
                        \ (unseen), (slurm), (host) or (other)."
                      type: "string"
                    unallocated:
                      description: "Time that nobody held."
                      type: "integer"
                    unmeasured:
                      description: "Allocated time whose use could not be measured."
                      type: "integer"
                    unseen:
                      description: "Time of which no agent gave an account."
                      type: "integer"
                    used:
                      description: "GPU seconds, as are all but joules."
                      type: "integer"
                    workload:
                      description: "Its kind and name, or (other) for the smallest."
                      type: "string"
                  type: "object"
                type: "array"
              sharedNamespaces:
                description: "Until it closes: the namespaces in which a pod's label\
                  \ names its team."
                items:
                  type: "string"
                type: "array"
              teams:
                additionalProperties:
                  type: "string"
                description: "Until it closes: the team of each namespace, which may\
                  \ be deleted meanwhile."
                type: "object"
              unseenBeforeLoss:
                description: "Only on a day whose accounts went missing: its unseen\
                  \ seconds until then. Unseen time beyond that may be a team's."
                type: "integer"
              until:
                description: "How far the day has been counted."
                type: "string"
              version:
                description: "Of this format."
                type: "integer"
            required:
            - "closed"
            - "currency"
            - "day"
            - "from"
            - "prices"
            - "rows"
            - "until"
            - "version"
            type: "object"
            x-kubernetes-validations:
            - message: "a closed day never changes"
              rule: "!oldSelf.closed || self == oldSelf"
            description: "What gpumon has counted. Only gpumon writes it."
          status:
            type: "object"
            description: "Not used."
        type: "object"
        required:
        - "spec"
        description: "One day of the ledger. gpumon usage reads it."
    served: true
    storage: true
    additionalPrinterColumns:
    - name: "Closed"
      type: "boolean"
      jsonPath: ".spec.closed"
    - name: "From"
      type: "string"
      jsonPath: ".spec.from"
    - name: "Until"
      type: "string"
      jsonPath: ".spec.until"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
