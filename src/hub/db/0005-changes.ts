const note = (kind: string, subject = 'NULL', enclave = 'NULL'): string =>
  `INSERT INTO changes (kind, subject, enclave_id) VALUES ('${kind}', ${subject}, ${enclave})`;

const trigger = (table: string, event: string, statement: string): string =>
  `CREATE TRIGGER ${table}_${event.split(' ')[0]?.toLowerCase()}_noted AFTER ${event} ON ${table} BEGIN ${statement}; END;`;

const onRows = (table: string, statement: (row: string) => string): string =>
  trigger(table, 'INSERT', statement('new')) + trigger(table, 'DELETE', statement('old'));

const ofReport = (id: string): string =>
  `INSERT INTO changes (kind, subject) SELECT 'report', guid FROM reports WHERE id = ${id}`;

// Triggers, so that no command, call or cascade can change something unnoticed. Only the latest 200,000 are kept.
export const changeLog = `
CREATE TABLE changes (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, subject ANY, enclave_id INTEGER) STRICT;
CREATE TRIGGER changes_trimmed AFTER INSERT ON changes WHEN new.id % 1000 = 0 BEGIN
  DELETE FROM changes WHERE id <= new.id - 200000;
END;
${onRows('reports', (row) => note('report', `${row}.guid`))}
${trigger('reports', 'UPDATE', note('report', 'new.guid'))}
${onRows('report_tags', (row) => ofReport(`${row}.report_id`))}
${trigger('index_queue', 'UPDATE OF needs_extraction', ofReport('new.report_id'))}
${onRows('statements', (row) => note('value', `${row}.entity_id`, `${row}.enclave_id`))}
${onRows('indicator_tags', (row) => note('value', `${row}.entity_id`, `${row}.enclave_id`))}
${['enclaves', 'sources', 'safelist_entries'].map((table) => onRows(table, () => note('lists'))).join('\n')}
${trigger('enclaves', 'UPDATE', note('lists'))}
`;
