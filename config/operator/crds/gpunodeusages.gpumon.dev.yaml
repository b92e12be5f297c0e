# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpunodeusages.gpumon.dev"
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
                items:
                  properties:
                    day:
                      description: "In UTC."
                      type: "string"
                    from:
                      type: "string"
                    rows:
                      description: "The team is empty where the pod has no label for\
                        \ it."
                      items:
                        properties:
                          idle:
                            type: "integer"
                          illegal:
                            type: "integer"
                          joules:
                            type: "integer"
                          model:
                            type: "string"
                          namespace:
                            type: "string"
                          team:
                            description: "In brackets for what is no team's: (unallocated),\
                              \ (unseen), (slurm), (host) or (other)."
                            type: "string"
                          unallocated:
                            type: "integer"
                          unmeasured:
                            type: "integer"
                          unseen:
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
          status:
            type: "object"
        type: "object"
        required:
        - "spec"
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
