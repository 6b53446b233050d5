import { variableOf } from '../../dist/config/setting.js';
import { SETTINGS } from '../../dist/config/table.js';
import { code, page, table } from './markdown.js';

const INTRODUCTION = `# Configuration

The bridge starts with no configuration. A setting such as \`sync-interval\` can be given in three ways, and the
first of these wins:

1. The flag \`--sync-interval 5m\`. A switch is turned off by its \`--no-\` form.
2. The variable \`BRIDGE_SYNC_INTERVAL=5m\`. An empty one counts as unset.
3. The key in the YAML file that \`--config\` or \`BRIDGE_CONFIG\` names.

\`\`\`yaml
data-dir: /var/lib/enclave-bridge
public-url: https://intel.example.org
sync-interval: 5m
never-publish: [example.org, 192.0.2.0/24]
collections:
  '*':
    default-tlp: amber
views:
  blocklist:
    from: '*'
    min-confidence: 80
\`\`\`

- Settings are read at start. Every mistake is reported at once, with exit code 2, and a mistyped key or variable
  names the nearest right one.
- A duration reads \`500ms\`, \`30s\`, \`5m\`, \`6h\` or \`90d\`. A list is a YAML list, or text with commas.
- A relative path in the file is relative to the file.
- Secrets have no flag, because other users of a machine can read a command line. Keep a file that holds them
  readable by the bridge's user alone.
- Put quotes around \`*\`, and around any value that begins with punctuation.
- Give the other [commands](commands.md) the same file or variables as the server.

## Settings that the database keeps

\`never-publish\`, \`collections\`, \`views\` and \`mappings\` decide what is served, so \`serve\` and \`sync\` store them. A command
that is not given one goes by the stored one, and those two warn that they do. Of \`mappings\`, the folder's path is stored.

To remove one, take it out of the file that defined it, and start with that file. One that came from a flag, a variable or
another file is removed by an empty value: \`[]\` for \`never-publish\`, \`{}\` for \`collections\` and \`views\`, and an empty folder
for \`mappings\`.`;

const KINDS = { secret: ' Secret: no flag.', structure: ' No flag; the variable holds YAML or JSON.' };

/** The schemas that one wraps, outermost first. */
function layersOf(schema) {
  const { innerType, in: input, out } = schema.def;
  return [schema, ...[innerType, input, out].filter(Boolean).flatMap(layersOf)];
}

const firstOf = (schema, read) => layersOf(schema).map(read).find(Boolean);

function formOf(schema) {
  const element = firstOf(schema, ({ def }) => def.element);
  if (element) return `list (${formOf(element)})`;
  if (keysOf(schema)) return 'map: see below';
  return firstOf(schema, (layer) => layer.meta()?.expected)?.replace(/ such as .*/, '') ?? 'text';
}

function keysOf(schema) {
  const entry = firstOf(schema, ({ def }) => def.valueType);
  return firstOf(entry ?? schema, ({ def }) => def.shape);
}

function structureOf(name, { description, schema }) {
  const rows = Object.entries(keysOf(schema)).map(([key, nested]) => {
    const meaning = firstOf(nested, (layer) => layer.description);
    if (!meaning) throw new Error(`The key "${key}" of "${name}" needs .describe('...')`);
    return [code(key), formOf(nested), `${meaning}.`];
  });
  const structures = Object.entries(keysOf(schema)).filter(([, nested]) => keysOf(nested));
  return [
    `## ${code(name)}`,
    `${description}.`,
    table(['Key', 'Value', 'Meaning'], rows),
    ...structures.flatMap(([key, nested]) =>
      structureOf(`${name}.${key}`, {
        description: firstOf(nested, (layer) => layer.description),
        schema: nested,
      }),
    ),
  ];
}

export function renderConfiguration() {
  const settings = Object.entries(SETTINGS);
  const rows = settings.map(([key, { description, schema, kind, default: standard }]) => [
    `${code(key)}<br>${code(variableOf(key))}`,
    kind === 'path' ? 'a path' : formOf(schema),
    code(standard),
    `${description}.${KINDS[kind] ?? ''}`,
  ]);
  return page('the settings table', [
    INTRODUCTION,
    '## Settings',
    table(['Key and variable', 'Value', 'Default', 'Meaning'], rows),
    ...settings.filter(([, { schema }]) => keysOf(schema)).flatMap((entry) => structureOf(...entry)),
  ]);
}
