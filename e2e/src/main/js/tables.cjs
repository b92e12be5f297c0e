// Runs tables through Grafana's own code: the Prometheus data source's frames, the transformations,
// and the mappings of NaN. It reads [{panel, results}] from standard input, where results are each
// query's instant samples, and prints each table's lines.
const grafana = require('@grafana/data');
// Not before: the library would take this for a browser.
globalThis.window = {};
globalThis.navigator ??= { languages: ['en'] };

// The data source needs Grafana's application only for exemplars, so e2e/tools gives it an empty one.
const { transformDFToTable } = require('result_transformer.cjs');

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((each) => ({
    id: each.id,
    name: each.name,
    transformation: async () => each,
  })),
);

// As the data source's back end sends them: a frame for each series, or one with no field.
function framesOf(samples, index) {
  const refId = String.fromCharCode(65 + index);
  const frames = samples.map(({ labels, value }) => ({
    refId,
    length: 1,
    fields: [
      { name: 'Time', type: 'time', config: {}, values: [0] },
      { name: 'Value', type: 'number', config: {}, labels, values: [Number(value)] },
    ],
  }));
  return frames.length ? frames : [{ refId, length: 0, fields: [] }];
}

function transform(transformations, frames) {
  return new Promise((next, error) => grafana.transformDataFrame(transformations, frames).subscribe({ next, error }));
}

// A merge compares all rows that agree in the fields which every frame has. With no label among
// those, its time grows with the square of the rows.
async function requireKey(panel, frames) {
  const merge = panel.transformations.findIndex(({ id }) => id === 'merge');
  const input = merge < 0 ? [] : await transform(panel.transformations.slice(0, merge), frames);
  const isKey = ({ name, type }) => type === 'string' && input.every((frame) => frame.fields.some((field) => field.name === name));
  if (input.length > 1 && !input[0].fields.some(isKey)) throw new Error(`${panel.title} merges by no label`);
}

function cell(panel, heading, value) {
  if (!Number.isNaN(value)) return typeof value === 'number' ? Number(value.toPrecision(6)) : value || '-';
  const properties = panel.fieldConfig.overrides.find(({ matcher }) => matcher.options === heading)?.properties ?? [];
  const config = Object.fromEntries(properties.map((each) => [each.id, each.value]));
  return grafana.getDisplayProcessor({ field: { type: 'number', config }, theme: grafana.createTheme() })(value).text;
}

async function lines({ panel, results }) {
  // An unknown id would be skipped in silence; this throws.
  panel.transformations.forEach(({ id }) => grafana.standardTransformersRegistry.get(id));
  const frames = transformDFToTable(results.flatMap(framesOf));
  await requireKey(panel, frames);
  const tables = (await transform(panel.transformations, frames)).filter((each) => each.length);
  if (tables.length > 1) throw new Error(`the frames of ${panel.title} were not merged`);
  return tables.flatMap((table) => {
    const headings = table.fields.map((field) => grafana.getFieldDisplayName(field, table));
    const row = (_, index) => table.fields.map((field, column) => cell(panel, headings[column], field.values[index])).join(', ');
    return [headings.join(', '), ...table.fields[0].values.map(row).sort()];
  });
}

Promise.all(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(lines)).then((all) => console.log(JSON.stringify(all)));
