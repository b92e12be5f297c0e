{{/* The namespaces that both policies leave alone, as a selector's term. */}}
{{- define "gpumon.spared" -}}
{{- $names := concat (.Files.Get "spared-namespaces.yaml" | fromYamlArray) (list .Release.Namespace)
  .Values.admissionPolicies.exporterNamespaces ((.Values.prevention).exemptNamespaces | default list) }}
{{- range $api, $kind := dict "nvidia.com/v1" "ClusterPolicy" "nvidia.com/v1alpha1" "GPUCluster" }}
{{- if $.Capabilities.APIVersions.Has (print $api "/" $kind) }}
{{- range (lookup $api $kind "" "").items }}
{{- $names = append $names (dig "status" "namespace" "" .) }}
{{- end }}
{{- end }}
{{- end -}}
key: kubernetes.io/metadata.name
operator: NotIn
values: {{ $names | compact | uniq | sortAlpha | toJson }}
{{- end }}

{{/* Whether KAI will give this pod a fraction. Anyone can write its annotations, so the user must say that it runs. */}}
{{- define "gpumon.fraction" -}}
{{- if (.Values.prevention).kaiFractions -}}
variables.notes.exists(key, key.matches('^(gpu-fraction|gpu-memory|nvidia[.]com/container[.].+[.]gpu-memory[.].+)$'))
{{- else -}}
false
{{- end }}
{{- end }}
