import { z } from 'zod';
import { tagNamesIn } from '../../indicators/tags.js';
import { tagGuid } from '../../tag-names.js';
import { type Call, type Operation, operation } from '../operation.js';
import { list } from '../parameters.js';
import { wholeReply } from '../reply.js';
import { tagItem } from '../resources.js';

type Tag = z.input<typeof tagItem>;

const query = z.object({ enclaveIds: list });

function allTags(
  { db, caller }: Call,
  enclaveIds: readonly string[],
  table: Parameters<typeof tagNamesIn>[1],
  guidOf: (enclaveGuid: string, name: string) => string,
): Promise<Tag[]> {
  function* tags(): Generator<Tag> {
    for (const id of caller.scope(enclaveIds)) {
      const enclaveId = caller.known(id).guid;
      for (const name of tagNamesIn(db, table, id)) yield { guid: guidOf(enclaveId, name), name, enclaveId };
    }
  }
  return wholeReply(tags(), (tag) => tag, 'Name fewer enclaves.');
}

export const tagListOperations: Operation[] = [
  operation(
    { route: 'GET /1.3/reports/tags', summary: 'All tags of reports', query, response: z.array(tagItem) },
    (call, input) => allTags(call, input.query.enclaveIds, 'report_tags', (_, name) => name),
  ),

  operation(
    {
      route: 'GET /1.3/indicators/tags',
      summary: 'All tags of indicators',
      query,
      response: z.array(tagItem),
    },
    async (call, input) => {
      const tags = await allTags(call, input.query.enclaveIds, 'indicator_tags', tagGuid);
      return tags.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
    },
  ),
];
