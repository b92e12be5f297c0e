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
              format2:
                description: "What format 2 adds. A day without it is of format 1."
                properties:
                  cluster:
                    description: "spec.usage.cluster, or else the same as clusterId."
                    type: "string"
                  clusterId:
                    description: "The UID of the namespace kube-system."
                    type: "string"
                  lookup:
                    description: "The pools and labels that the rows refer to."
                    properties:
                      labelSets:
                        description: "The values of spec.usage.labels that occur together."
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
                  mixed:
                    description: "Whether some of the day's hours were counted in\
                      \ format 1."
                    type: "boolean"
                  namespaces:
                    description: "Until it closes: the labels of each namespace, which\
                      \ may be deleted meanwhile."
                    items:
                      properties:
                        labels:
                          additionalProperties:
                            type: "string"
                          description: "Those of spec.usage.labels that it has."
                          type: "object"
                        name:
                          description: "The namespace."
                          type: "string"
                      required:
                      - "labels"
                      - "name"
                      type: "object"
                    type: "array"
                  restored:
                    description: "Whether it was restored from another cluster's backup\
                      \ while it was open. That cluster's hours after the backup are\
                      \ then missing."
                    type: "boolean"
                required:
                - "cluster"
                - "clusterId"
                - "lookup"
                - "mixed"
                - "restored"
                type: "object"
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
                    pool:
                      description: "The nodes' pool."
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
                    pool:
                      description: "Only for the nodes of this pool, where it comes\
                        \ before any price without a pool."
                      pattern: "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                      type: "string"
                  required:
                  - "model"
                  - "perHour"
                  type: "object"
                type: "array"
              rows:
                description: "By team, workload, model, pool and labels."
                items:
                  properties:
                    idle:
                      description: "Allocated time that was not used: underused and\
                        \ idle together."
                      type: "integer"
                    illegal:
                      description: "Time with an illegal process, once for each GPU."
                      type: "integer"
                    joules:
                      description: "The cards' energy."
                      type: "integer"
                    labels:
                      description: "The labels' place in format2's labelSets, counted\
                        \ from 1."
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
                      description: "The pool's place in format2's pools, counted from\
                        \ 1."
                      type: "integer"
                    team:
                      description: "In brackets for what is no team's: (unallocated),\
                        \ (unavailable), (unseen), (slurm), (host) or (other)."
                      type: "string"
                    unallocated:
                      description: "Time that no team pays for: unallocated or unavailable,\
                        \ as team says."
                      type: "integer"
                    unmeasured:
                      description: "Allocated time whose use could not be measured."
                      type: "integer"
                    unseen:
                      description: "Time of which no agent gave an account."
                      type: "integer"
                    used:
                      description: "GPU seconds, as are all that follow but joules."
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
                description: "The oldest format whose readers bill this day rightly:\
                  \ 2 if a pool has a price of its own, and else 1."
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
