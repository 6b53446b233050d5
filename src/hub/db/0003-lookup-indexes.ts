/** With these, a value that has many statements, or an enclave that has many tags, is not read whole to find one. */
export const lookupIndexes = `
CREATE INDEX statements_by_origin ON statements (entity_id, report_id, enclave_id);
CREATE INDEX statements_by_last_seen ON statements (entity_id, enclave_id, last_seen);
CREATE INDEX indicator_tags_by_guid ON indicator_tags (guid);
`;
