// Runs tables through Grafana's own transformations. It reads [{transformations, results}] from
// standard input, where results are each query's instant samples, and prints each table's lines.
const grafana = require('@grafana/data');
// Not before: the library would take this for a browser.
globalThis.window = {};

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((each) => ({
    id: each.id,
    name: each.name,
    transformation: async () => each,
  })),
);

// As Grafana's Prometheus data source does for the format "table".
function frame(samples, index, all) {
  const refId = String.fromCharCode(65 + index);
  const labels = [...new Set(samples.flatMap((sample) => Object.keys(sample.labels)))].sort();
  const fields = [
    { name: 'Time', type: 'time', values: samples.map(() => 0) },
    ...labels.map((name) => ({ name, type: 'string', values: samples.map((sample) => sample.labels[name] ?? '') })),
    { name: all.length > 1 ? `Value #${refId}` : 'Value', type: 'number', values: samples.map((sample) => Number(sample.value)) },
  ];
  return { refId, length: samples.length, fields: samples.length ? fields.map((field) => ({ ...field, config: {} })) : [] };
}

function cell(value) {
  return typeof value === 'number' && !Number.isNaN(value) ? Number(value.toPrecision(6)) : value || '-';
}

async function lines({ transformations, results }) {
  // An unknown id would be skipped in silence; this throws.
  transformations.forEach(({ id }) => grafana.standardTransformersRegistry.get(id));
  const frames = await new Promise((next, error) =>
    grafana.transformDataFrame(transformations, results.map(frame)).subscribe({ next, error }),
  );
  const tables = frames.filter((each) => each.fields.length);
  if (tables.length > 1) throw new Error('the frames were not merged');
  return tables.flatMap((table) => [
    table.fields.map((field) => grafana.getFieldDisplayName(field, table)).join(', '),
    ...table.fields[0].values.map((_, row) => table.fields.map((field) => cell(field.values[row])).join(', ')).sort(),
  ]);
}

Promise.all(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(lines)).then((all) => console.log(JSON.stringify(all)));
