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
                    format2:
                      description: "The pools and labels that the rows refer to. A\
                        \ part without it is of format 1."
                      properties:
                        labelSets:
                          description: "The values of spec.usage.labels that occur\
                            \ together."
                          items:
                            additionalProperties:
                              type: "string"
                            type: "object"
                          type: "array"
                        pools:
                          description: "The values of the nodes' label spec.usage.poolLabel."
                          items:
                            type: "string"
                          type: "array"
                      required:
                      - "labelSets"
                      - "pools"
                      type: "object"
                    from:
                      description: "When the count of this day began."
                      type: "string"
                    rows:
                      description: "The team is the pod's label, which counts only\
                        \ in spec.usage.sharedNamespaces."
                      items:
                        properties:
                          idle:
                            description: "Allocated time that was not used: underused\
                              \ and idle together."
                            type: "integer"
                          illegal:
                            description: "Time with an illegal process, once for each\
                              \ GPU."
                            type: "integer"
                          joules:
                            description: "The cards' energy."
                            type: "integer"
                          labels:
                            description: "The labels' place in format2's labelSets,\
                              \ counted from 1."
                            type: "integer"
                          longIdle:
                            description: "The part of that with no work for five minutes\
                              \ or more."
                            type: "integer"
                          model:
                            description: "The card's model."
                            type: "string"
                          namespace:
                            description: "The workload's namespace."
                            type: "string"
                          pool:
                            description: "The pool's place in format2's pools, counted\
                              \ from 1."
                            type: "integer"
                          team:
                            description: "In brackets for what is no team's: (unallocated),\
                              \ (unavailable), (unseen), (slurm), (host) or (other)."
                            type: "string"
                          unallocated:
                            description: "Time that no team pays for: unallocated\
                              \ or unavailable, as team says."
                            type: "integer"
                          unmeasured:
                            description: "Allocated time whose use could not be measured."
                            type: "integer"
                          unseen:
                            description: "Time of which no agent gave an account."
                            type: "integer"
                          used:
                            description: "GPU seconds, as are all that follow but\
                              \ joules."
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
                description: "The oldest format whose readers count this account rightly."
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
