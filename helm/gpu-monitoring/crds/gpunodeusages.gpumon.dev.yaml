# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpunodeusages.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
    argocd.argoproj.io/sync-options: "Prune=false,Delete=false"
    helm.sh/resource-policy: "keep"
    kustomize.toolkit.fluxcd.io/prune: "disabled"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuNodeUsage"
    plural: "gpunodeusages"
    singular: "gpunodeusage"
  scope: "Cluster"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              days:
                description: "One part for each day."
                items:
                  properties:
                    day:
                      description: "In UTC."
                      type: "string"
                    from:
                      description: "When the count of this day began."
                      type: "string"
                    rows:
                      description: "The team is the pod's label, which counts only\
                        \ in spec.usage.sharedNamespaces."
                      items:
                        properties:
                          idle:
                            description: "Allocated time in which the holder did no\
                              \ work."
                            type: "integer"
                          illegal:
                            description: "Time with an illegal process, once for each\
                              \ GPU."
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
                    until:
                      description: "How far it has got."
                      type: "string"
                  required:
                  - "day"
                  - "from"
                  - "rows"
                  - "until"
                  type: "object"
                type: "array"
              gpus:
                description: "How many cards the node has."
                type: "integer"
              node:
                description: "The node's name."
                type: "string"
              version:
                description: "Of this format."
                type: "integer"
            required:
            - "days"
            - "gpus"
            - "node"
            - "version"
            type: "object"
            description: "What gpumon has counted. Only gpumon writes it."
          status:
            type: "object"
            description: "Not used."
        type: "object"
        required:
        - "spec"
        description: "One agent's count of GPU time, until the ledger has taken it\
          \ in."
    served: true
    storage: true
    additionalPrinterColumns:
    - name: "Node"
      type: "string"
      jsonPath: ".spec.node"
    - name: "From"
      type: "string"
      jsonPath: ".spec.days[0].from"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
