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

{{/*
Whether KAI will give the container named each a fraction: the only one that its annotations name, else the first.
Anyone can write the annotations, so the user must say that KAI runs. It needs the variables notes and first.
*/}}
{{- define "gpumon.fraction" -}}
{{- if (.Values.prevention).kaiFractions -}}
(variables.notes.exists(key, key.matches('^nvidia[.]com/container[.].+[.]gpu-memory[.](request|limit)$')) ? {{/**/ -}}
variables.notes.all(key, !key.matches('^nvidia[.]com/container[.].+[.]gpu-memory[.](request|limit)$') || {{/**/ -}}
key in ['request', 'limit'].map(end, 'nvidia.com/container.' + string(each.name) + '.gpu-memory.' + end)) : {{/**/ -}}
('gpu-fraction' in variables.notes || 'gpu-memory' in variables.notes) && {{/**/ -}}
each.name == variables.notes[?'gpu-fraction-container-name'].orValue(variables.first))
{{- else -}}
false
{{- end }}
{{- end }}
