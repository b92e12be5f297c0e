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
              pods:
                description: "The same time by pod, for the jobs' reports."
                items:
                  properties:
                    created:
                      description: "When the pod was created."
                      format: "date-time"
                      type: "string"
                    exit:
                      description: "Set once it has ended."
                      properties:
                        exitCode:
                          description: "The exit code of the container that failed."
                          type: "integer"
                        outcome:
                          description: "Succeeded, Failed, or Stopped for a pod that\
                            \ was deleted while it ran."
                          type: "string"
                        pod:
                          description: "The pod's name."
                          type: "string"
                        reason:
                          description: "Kubernetes' word for the failure, such as\
                            \ OOMKilled or Evicted."
                          type: "string"
                        time:
                          description: "When it ended."
                          format: "date-time"
                          type: "string"
                      type: "object"
                    firstWork:
                      description: "When this record's first GPU work was seen."
                      format: "date-time"
                      type: "string"
                    from:
                      description: "When this record begins."
                      format: "date-time"
                      type: "string"
                    gpus:
                      description: "Its GPUs."
                      items:
                        properties:
                          index:
                            description: "The card's number on its node, as nvidia-smi\
                              \ shows it."
                            type: "integer"
                          instance:
                            description: "The id of the MIG instance. Absent for a\
                              \ whole card."
                            type: "integer"
                          model:
                            description: "The card's model."
                            type: "string"
                          recent:
                            description: "Its use in the last five to ten minutes.\
                              \ Absent once the pod has ended."
                            properties:
                              usedMemoryBytes:
                                description: "The memory in use at the last poll."
                                type: "integer"
                              utilization:
                                description: "Of the card or the MIG instance, from\
                                  \ 0 to 1."
                                type: "number"
                            type: "object"
                          use:
                            description: "What was done with it."
                            properties:
                              activity:
                                description: "How busy it was."
                                properties:
                                  clock:
                                    description: "The clock while it worked, in MHz."
                                    properties:
                                      seconds:
                                        description: "The GPU seconds in which it\
                                          \ was known."
                                        type: "number"
                                      value:
                                        description: "The mean."
                                        type: "number"
                                    type: "object"
                                  sm:
                                    description: "The part of the multiprocessors\
                                      \ that was active."
                                    properties:
                                      seconds:
                                        description: "The GPU seconds in which it\
                                          \ was known."
                                        type: "number"
                                      value:
                                        description: "The mean."
                                        type: "number"
                                    type: "object"
                                  tensor:
                                    description: "The part of the time with tensor\
                                      \ cores active."
                                    properties:
                                      seconds:
                                        description: "The GPU seconds in which it\
                                          \ was known."
                                        type: "number"
                                      value:
                                        description: "The mean."
                                        type: "number"
                                    type: "object"
                                  utilization:
                                    description: "The holder's own use of its share,\
                                      \ from 0 to 1."
                                    properties:
                                      seconds:
                                        description: "The GPU seconds in which it\
                                          \ was known."
                                        type: "number"
                                      value:
                                        description: "The mean."
                                        type: "number"
                                    type: "object"
                                type: "object"
                              gpuSeconds:
                                description: "The same in seconds of a whole card,\
                                  \ as the ledger counts them."
                                type: "number"
                              hindrance:
                                description: "What hindered it."
                                properties:
                                  brakeSeconds:
                                    description: "For how long a power brake slowed\
                                      \ it."
                                    type: "number"
                                  heatSeconds:
                                    description: "For how long heat slowed the card."
                                    type: "number"
                                  intruderSeconds:
                                    description: "For how long an illegal process\
                                      \ was on it."
                                    type: "number"
                                  slowedClock:
                                    description: "Its clock meanwhile, in MHz."
                                    properties:
                                      seconds:
                                        description: "The GPU seconds in which it\
                                          \ was known."
                                        type: "number"
                                      value:
                                        description: "The mean."
                                        type: "number"
                                    type: "object"
                                type: "object"
                              joules:
                                description: "The cards' energy, by the shares held."
                                type: "number"
                              peak:
                                description: "The most memory that a poll found in\
                                  \ use."
                                properties:
                                  grantedBytes:
                                    description: "What it was granted."
                                    type: "integer"
                                  usedBytes:
                                    description: "What the holder's own processes\
                                      \ used."
                                    type: "integer"
                                type: "object"
                              seconds:
                                description: "For how long it was held."
                                type: "number"
                              workSeconds:
                                description: "For how long the holder's own processes\
                                  \ worked on it."
                                type: "number"
                            type: "object"
                        type: "object"
                      type: "array"
                    incidents:
                      description: "What hit it."
                      items:
                        properties:
                          code:
                            description: "The number of the XID."
                            type: "integer"
                          gpu:
                            description: "The card's number on its node."
                            type: "integer"
                          kind:
                            description: "Xid, Fault or OutOfMemory."
                            type: "string"
                          message:
                            description: "For a fault, what its node's report says."
                            type: "string"
                          node:
                            description: "The pod's node."
                            type: "string"
                          pod:
                            description: "The pod's name."
                            type: "string"
                          time:
                            description: "When it happened."
                            format: "date-time"
                            type: "string"
                        type: "object"
                      type: "array"
                    pod:
                      description: "Who the pod is."
                      properties:
                        job:
                          description: "The name of its job's GpuJobReport."
                          type: "string"
                        modelServer:
                          description: "Whether it runs a model server, which takes\
                            \ its memory ahead."
                          type: "boolean"
                        name:
                          description: "The pod's name."
                          type: "string"
                        namespace:
                          description: "The pod's namespace."
                          type: "string"
                        pool:
                          description: "Its node's pool."
                          type: "string"
                        role:
                          description: "Its role in the job, such as worker."
                          type: "string"
                        server:
                          description: "Whether it looks like a server, which may\
                            \ wait for requests."
                          type: "boolean"
                        team:
                          description: "The pod's team label, which counts only in\
                            \ spec.usage.sharedNamespaces."
                          type: "string"
                        uid:
                          description: "The pod's UID."
                          type: "string"
                        workload:
                          description: "Its workload's kind and name."
                          type: "string"
                      type: "object"
                    scheduled:
                      description: "When its node took it, and gave it its GPUs."
                      format: "date-time"
                      type: "string"
                    spells:
                      description: "The longest times in which none of its GPUs worked."
                      items:
                        properties:
                          from:
                            description: "When it began."
                            format: "date-time"
                            type: "string"
                          stalled:
                            description: "Whether a GPU was busy meanwhile, without\
                              \ working."
                            type: "boolean"
                          until:
                            description: "When it ended, or how far it has got."
                            format: "date-time"
                            type: "string"
                        type: "object"
                      type: "array"
                    stalledSince:
                      description: "Set while it is busy but not working."
                      format: "date-time"
                      type: "string"
                    started:
                      description: "When its first container started."
                      format: "date-time"
                      type: "string"
                    timeline:
                      description: "Its utilization over time."
                      properties:
                        measured:
                          description: "For each slot, the GPU seconds whose use was\
                            \ measured."
                          items:
                            type: "number"
                          type: "array"
                        start:
                          description: "When the first slot starts, in seconds from\
                            \ 1970."
                          type: "integer"
                        step:
                          description: "The length of a slot, in seconds."
                          type: "integer"
                        used:
                          description: "For each slot, the part of those that was\
                            \ used."
                          items:
                            type: "number"
                          type: "array"
                      type: "object"
                    until:
                      description: "How far it has got."
                      format: "date-time"
                      type: "string"
                  type: "object"
                type: "array"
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
