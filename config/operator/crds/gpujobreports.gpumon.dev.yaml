# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpujobreports.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
    argocd.argoproj.io/sync-options: "Prune=false,Delete=false"
    helm.sh/resource-policy: "keep"
    kustomize.toolkit.fluxcd.io/prune: "disabled"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuJobReport"
    plural: "gpujobreports"
    singular: "gpujobreport"
  scope: "Namespaced"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: "object"
            description: "Not used."
          status:
            properties:
              days:
                description: "The figures, by day. gpumon job adds them up and explains\
                  \ them."
                items:
                  properties:
                    cost:
                      description: "What its hours cost. Absent if some had no price."
                      properties:
                        amount:
                          description: "A decimal number."
                          type: "string"
                        currency:
                          description: "Its currency."
                          type: "string"
                      type: "object"
                    day:
                      description: "In UTC. For merged days, the last of them."
                      type: "string"
                    exits:
                      description: "A pod for each way in which its last pods ended."
                      items:
                        properties:
                          exitCode:
                            description: "The exit code of the container that failed."
                            type: "integer"
                          outcome:
                            description: "Succeeded, Failed, or Stopped for a pod\
                              \ that was deleted while it ran."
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
                      type: "array"
                    extent:
                      description: "How large the job was."
                      properties:
                        gpus:
                          description: "The most GPUs that it held at once."
                          type: "number"
                        modelServer:
                          description: "Whether it runs a model server, which takes\
                            \ its memory ahead."
                          type: "boolean"
                        models:
                          description: "The models of its GPUs."
                          items:
                            type: "string"
                          type: "array"
                        nodes:
                          description: "On how many nodes it ran in a day."
                          type: "integer"
                        podGpus:
                          description: "The most GPUs that one pod held."
                          type: "number"
                        pool:
                          description: "The pool of its first node."
                          type: "string"
                        server:
                          description: "Whether it looks like a server, which may\
                            \ wait for requests."
                          type: "boolean"
                      type: "object"
                    incidents:
                      description: "The latest things that hit it."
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
                    merged:
                      description: "Whether it also holds all earlier days, and no\
                        \ longer changes."
                      type: "boolean"
                    pauses:
                      description: "The times in which none of its pods worked."
                      properties:
                        count:
                          description: "How often it paused between its first work\
                            \ and its last."
                          type: "integer"
                        leadingSeconds:
                          description: "The seconds before its first work."
                          type: "integer"
                        seconds:
                          description: "For how long in all."
                          type: "integer"
                        stalledSeconds:
                          description: "The part of all these in which a GPU was busy\
                            \ without working."
                          type: "integer"
                        trailingSeconds:
                          description: "The seconds after its last work."
                          type: "integer"
                        worked:
                          description: "Whether it did any work, or may have."
                          type: "boolean"
                      type: "object"
                    ranks:
                      description: "How its GPUs differ."
                      properties:
                        count:
                          description: "How many pairs of a pod and a GPU there were\
                            \ in a day."
                          type: "integer"
                        listed:
                          description: "All of them, or in a large job those that\
                            \ stand out."
                          items:
                            properties:
                              gpu:
                                description: "The GPU, and what was done with it."
                                properties:
                                  index:
                                    description: "The card's number on its node, as\
                                      \ nvidia-smi shows it."
                                    type: "integer"
                                  instance:
                                    description: "The id of the MIG instance. Absent\
                                      \ for a whole card."
                                    type: "integer"
                                  model:
                                    description: "The card's model."
                                    type: "string"
                                  recent:
                                    description: "Its use in the last five to ten\
                                      \ minutes. Absent once the pod has ended."
                                    properties:
                                      usedMemoryBytes:
                                        description: "The memory in use at the last\
                                          \ poll."
                                        type: "integer"
                                      utilization:
                                        description: "Of the card or the MIG instance,\
                                          \ from 0 to 1."
                                        type: "number"
                                    type: "object"
                                  use:
                                    description: "What was done with it."
                                    properties:
                                      activity:
                                        description: "How busy it was."
                                        properties:
                                          clock:
                                            description: "The clock while it worked,\
                                              \ in MHz."
                                            properties:
                                              seconds:
                                                description: "The GPU seconds in which\
                                                  \ it was known."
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
                                                description: "The GPU seconds in which\
                                                  \ it was known."
                                                type: "number"
                                              value:
                                                description: "The mean."
                                                type: "number"
                                            type: "object"
                                          tensor:
                                            description: "The part of the time with\
                                              \ tensor cores active."
                                            properties:
                                              seconds:
                                                description: "The GPU seconds in which\
                                                  \ it was known."
                                                type: "number"
                                              value:
                                                description: "The mean."
                                                type: "number"
                                            type: "object"
                                          utilization:
                                            description: "The holder's own use of\
                                              \ its share, from 0 to 1."
                                            properties:
                                              seconds:
                                                description: "The GPU seconds in which\
                                                  \ it was known."
                                                type: "number"
                                              value:
                                                description: "The mean."
                                                type: "number"
                                            type: "object"
                                        type: "object"
                                      gpuSeconds:
                                        description: "The same in seconds of a whole\
                                          \ card, as the ledger counts them."
                                        type: "number"
                                      hindrance:
                                        description: "What hindered it."
                                        properties:
                                          brakeSeconds:
                                            description: "For how long a power brake\
                                              \ slowed it."
                                            type: "number"
                                          heatSeconds:
                                            description: "For how long heat slowed\
                                              \ the card."
                                            type: "number"
                                          intruderSeconds:
                                            description: "For how long an illegal\
                                              \ process was on it."
                                            type: "number"
                                          slowedClock:
                                            description: "Its clock meanwhile, in\
                                              \ MHz."
                                            properties:
                                              seconds:
                                                description: "The GPU seconds in which\
                                                  \ it was known."
                                                type: "number"
                                              value:
                                                description: "The mean."
                                                type: "number"
                                            type: "object"
                                        type: "object"
                                      joules:
                                        description: "The cards' energy, by the shares\
                                          \ held."
                                        type: "number"
                                      peak:
                                        description: "The most memory that a poll\
                                          \ found in use."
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
                                        description: "For how long the holder's own\
                                          \ processes worked on it."
                                        type: "number"
                                    type: "object"
                                type: "object"
                              node:
                                description: "The pod's node."
                                type: "string"
                              pod:
                                description: "The pod's name."
                                type: "string"
                              usualClock:
                                description: "Their median clock, in MHz."
                                type: "number"
                              usualUtilization:
                                description: "The median utilization of the GPUs that\
                                  \ have the same role and model."
                                type: "number"
                            type: "object"
                          type: "array"
                        spread:
                          description: "How many were up to 10% busy, up to 20%, and\
                            \ so on, on its last full day."
                          items:
                            type: "integer"
                          type: "array"
                        unused:
                          description: "How many of those did no work. Absent while\
                            \ it is too early to say."
                          type: "integer"
                      type: "object"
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
                    times:
                      description: "When things happened."
                      properties:
                        created:
                          description: "When its first pod was created."
                          format: "date-time"
                          type: "string"
                        firstWork:
                          description: "When its first GPU work was seen."
                          format: "date-time"
                          type: "string"
                        from:
                          description: "When its count begins."
                          format: "date-time"
                          type: "string"
                        lastScheduled:
                          description: "When its last pod got its GPUs."
                          format: "date-time"
                          type: "string"
                        scheduled:
                          description: "When it got its first GPU."
                          format: "date-time"
                          type: "string"
                        started:
                          description: "When its first container started."
                          format: "date-time"
                          type: "string"
                        unseenSeconds:
                          description: "The longest that one of its pods went uncounted\
                            \ in between."
                          type: "integer"
                        until:
                          description: "When its count ends."
                          format: "date-time"
                          type: "string"
                      type: "object"
                    use:
                      description: "What it did with all of its GPUs."
                      properties:
                        activity:
                          description: "How busy it was."
                          properties:
                            clock:
                              description: "The clock while it worked, in MHz."
                              properties:
                                seconds:
                                  description: "The GPU seconds in which it was known."
                                  type: "number"
                                value:
                                  description: "The mean."
                                  type: "number"
                              type: "object"
                            sm:
                              description: "The part of the multiprocessors that was\
                                \ active."
                              properties:
                                seconds:
                                  description: "The GPU seconds in which it was known."
                                  type: "number"
                                value:
                                  description: "The mean."
                                  type: "number"
                              type: "object"
                            tensor:
                              description: "The part of the time with tensor cores\
                                \ active."
                              properties:
                                seconds:
                                  description: "The GPU seconds in which it was known."
                                  type: "number"
                                value:
                                  description: "The mean."
                                  type: "number"
                              type: "object"
                            utilization:
                              description: "The holder's own use of its share, from\
                                \ 0 to 1."
                              properties:
                                seconds:
                                  description: "The GPU seconds in which it was known."
                                  type: "number"
                                value:
                                  description: "The mean."
                                  type: "number"
                              type: "object"
                          type: "object"
                        gpuSeconds:
                          description: "The same in seconds of a whole card, as the\
                            \ ledger counts them."
                          type: "number"
                        hindrance:
                          description: "What hindered it."
                          properties:
                            brakeSeconds:
                              description: "For how long a power brake slowed it."
                              type: "number"
                            heatSeconds:
                              description: "For how long heat slowed the card."
                              type: "number"
                            intruderSeconds:
                              description: "For how long an illegal process was on\
                                \ it."
                              type: "number"
                            slowedClock:
                              description: "Its clock meanwhile, in MHz."
                              properties:
                                seconds:
                                  description: "The GPU seconds in which it was known."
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
                          description: "The most memory that a poll found in use."
                          properties:
                            grantedBytes:
                              description: "What it was granted."
                              type: "integer"
                            usedBytes:
                              description: "What the holder's own processes used."
                              type: "integer"
                          type: "object"
                        seconds:
                          description: "For how long it was held."
                          type: "number"
                        workSeconds:
                          description: "For how long the holder's own processes worked\
                            \ on it."
                          type: "number"
                      type: "object"
                  type: "object"
                type: "array"
              format:
                description: "The oldest format whose readers understand this report."
                type: "integer"
              notes:
                description: "What its owner should know. A healthy job has none."
                items:
                  properties:
                    advice:
                      description: "What to try."
                      type: "string"
                    evidence:
                      description: "What was seen."
                      type: "string"
                    kind:
                      description: "Such as NeverUsed or ProbablyHung."
                      type: "string"
                  type: "object"
                type: "array"
              summary:
                description: "The job in a few figures."
                properties:
                  busyPercent:
                    description: "How busy it kept its GPUs. Absent if that was never\
                      \ measured."
                    type: "integer"
                  cost:
                    description: "A decimal number. Absent if some hours had no price."
                    type: "string"
                  currency:
                    description: "The currency of the cost."
                    type: "string"
                  findings:
                    description: "The kinds of its notes."
                    type: "string"
                  gpuHours:
                    description: "The GPU hours that it held, as in the ledger."
                    type: "number"
                  gpus:
                    description: "The most GPUs that it held at once."
                    type: "number"
                  model:
                    description: "Their models."
                    type: "string"
                  phase:
                    description: "Running, Succeeded, Failed, Stopped, Ended or Unknown."
                    type: "string"
                  start:
                    description: "When it got its first GPU."
                    format: "date-time"
                    type: "string"
                  team:
                    description: "The team that pays."
                    type: "string"
                  until:
                    description: "When it ended, or how far the figures have got."
                    format: "date-time"
                    type: "string"
                  wastedHours:
                    description: "Those that were idle or underused."
                    type: "number"
                  workload:
                    description: "Its kind and name, such as JobSet/train."
                    type: "string"
                type: "object"
            required:
            - "format"
            - "summary"
            type: "object"
            description: "What gpumon has found. Only gpumon writes it."
        type: "object"
        description: "How one job used its GPUs. gpumon job explains it."
    served: true
    storage: true
    additionalPrinterColumns:
    - name: "Workload"
      type: "string"
      jsonPath: ".status.summary.workload"
    - name: "Phase"
      type: "string"
      jsonPath: ".status.summary.phase"
    - name: "GPUs"
      type: "number"
      jsonPath: ".status.summary.gpus"
    - name: "Busy%"
      type: "integer"
      jsonPath: ".status.summary.busyPercent"
    - name: "Hours"
      type: "number"
      jsonPath: ".status.summary.gpuHours"
    - name: "Wasted"
      type: "number"
      jsonPath: ".status.summary.wastedHours"
    - name: "Notes"
      type: "string"
      jsonPath: ".status.summary.findings"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
