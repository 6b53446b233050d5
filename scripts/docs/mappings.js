import { readFileSync } from 'node:fs';
import { code, page, table } from './markdown.js';

const read = (path) => JSON.parse(readFileSync(`mappings/${path}.json`, 'utf8'));

const INTRODUCTION = `# Mappings

Six JSON tables say how the service's data and STIX correspond. To change one, copy it from the package's
\`mappings/\` folder into a folder of your own, edit it, and name that folder:

\`\`\`sh
enclave-bridge serve --mappings ./my-mappings
\`\`\`

A file replaces the shipped table of its name, whole; the other tables stay as shipped. Each is checked at start
against its JSON Schema in \`mappings/schemas/\`. A bad table, or a JSON file with any other name, stops the start:

\`\`\`
my-mappings/severity.json: /levels/3/confidence must be <= 100, but is 185
\`\`\`

[STIX](stix.md) says which values are taken from a pushed pattern, and when two spellings are one value.`;

/** How each shipped table is shown. */
const CONTENTS = {
  'indicator-types': ({ observables, entities }) => [
    table(
      ['Name', 'API 1.2', 'API 1.3', 'API 2.0', 'Published path', 'Also read from'],
      observables.map((row) => [
        code(row.name),
        ...['1.2', '1.3', '2.0'].map((version) => code(row.upstream[version])),
        code(row.path),
        code([...(row.otherPaths ?? []), ...(row.decisivePaths ?? [])].filter((path) => path !== row.path)),
      ]),
    ),
    table(
      ['Type or attribute', 'STIX object'],
      entities.map((row) => [code(row.upstream), code(row.stixType)]),
    ),
  ],
  severity: ({ levels, unscoredIndicatorType }) => [
    table(
      [
        '`severityLevel`',
        '`priorityScore`',
        '`confidence`',
        'Label',
        '`indicator_types`',
        'Withheld by default',
      ],
      [
        ...levels.map((row) => [
          row.severityLevel,
          code(row.priorityScore),
          row.confidence,
          code(row.label),
          code(row.indicatorType),
          row.benign ? 'yes' : 'no',
        ]),
        ['none', 'any other', 'omitted', '', code(unscoredIndicatorType), 'no'],
      ],
    ),
  ],
  lifetimes: (lifetimes) => [
    table(
      ['Type', 'Lifetime'],
      [
        ...Object.entries(lifetimes.types).map((row) => row.map(code)),
        ['any other', code(lifetimes.default)],
      ],
    ),
  ],
  tlp: (tlp) => [
    table(
      ['Level', 'Tags', 'Default for enclave types'],
      Object.entries(tlp.tags).map(([level, tags]) => [
        code(level),
        code(tags),
        code(Object.keys(tlp.enclaveTypes).filter((type) => tlp.enclaveTypes[type] === level)) +
          (tlp.default === level ? ' and any other' : ''),
      ]),
    ),
  ],
  'well-known': ({ resolvers, platforms, hosting }) => [
    table(
      ['List', 'Entries', 'Such as'],
      Object.entries({ resolvers, platforms, hosting }).map(([name, all]) => [
        code(name),
        all.length,
        code(all.slice(0, 3)),
      ]),
    ),
  ],
  'report-fields': ({ publish, submit }) => [
    table(
      ['Published property', "From the service's"],
      [
        ...['name', 'description', 'published'].map((name) => [code(name), code(publish[name])]),
        ...publish.externalReferences.map((row) => [
          `${code(row.property)} of the external reference ${code(row.sourceName)}`,
          code(row.field),
        ]),
      ],
    ),
    table(
      ['Submitted field', 'From the pushed'],
      ['title', 'reportBody', 'timeBegan'].map((name) => [code(name), code(submit[name])]),
    ),
  ],
};

/** A row for each key that a schema describes, at any depth. */
function keyRows(schema, prefix = '') {
  return Object.entries(schema.properties ?? {})
    .filter(([, property]) => property.description)
    .flatMap(([key, property]) => {
      const item = property.items ?? property;
      const choices = item.enum ?? item.additionalProperties?.enum;
      const notes = [
        schema.required.includes(key) ? '' : 'Optional.',
        property.description,
        choices ? `Values: ${code(choices)}.` : '',
      ];
      return [
        [code(prefix + key), notes.join(' ').trim()],
        ...keyRows(item, `${prefix}${key}${property.items ? '[]' : ''}.`),
      ];
    });
}

export function renderMappings() {
  const sections = Object.entries(CONTENTS).flatMap(([name, render]) => {
    const schema = read(`schemas/${name}.schema`);
    return [
      `## ${schema.title}: \`${name}.json\``,
      schema.description,
      ...render(read(name)),
      table(['Key', 'Meaning'], keyRows(schema)),
    ];
  });
  return page('mappings/', [INTRODUCTION, ...sections]);
}
