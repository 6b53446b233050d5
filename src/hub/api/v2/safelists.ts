import { z } from 'zod';
import { badRequest, quote, tooLarge } from '../../errors.js';
import { classifyAs } from '../../extraction/classify.js';
import { isObservable, OBSERVABLE_TYPES, type ObservableType } from '../../extraction/entity.js';
import { extract } from '../../extraction/extract.js';
import { malwareNames } from '../../indicators/recognise.js';
import { longList } from '../../lists.js';
import { entryPages, listEntries, MOST_ENTRIES } from '../../safelists/entries.js';
import {
  addEntries,
  createLibrary,
  deleteLibrary,
  findLibrary,
  type Library,
  listLibraries,
  migrateWhitelist,
  removeEntry,
} from '../../safelists/libraries.js';
import { flatMapInSteps } from '../../steps.js';
import { type Call, type Operation, operation } from '../operation.js';

const MOST_TERMS = 100_000;

const term = z.object({ entity: z.string().min(1), type: z.enum(OBSERVABLE_TYPES) });

const librarySummary = z.object({
  guid: z.string(),
  name: z.string(),
  companyGuid: z.string(),
  excerpt: z.string(),
  createdAt: z.int(),
  updatedAt: z.int(),
  createdBy: z.string(),
  updatedBy: z.string(),
});

const libraryDetail = librarySummary.extend({
  entries: z.array(
    z.object({
      guid: z.string(),
      entity: z.string(),
      type: z.string(),
      createdBy: z.string(),
      createdAt: z.int(),
    }),
  ),
});

function presentSummary({ db, caller }: Call, { id, ...library }: Library): z.input<typeof librarySummary> {
  const first = listEntries(db, caller.user, id, { limit: 5 }).map((entry) => entry.value);
  return { ...library, companyGuid: caller.user.companyGuid, excerpt: first.join(', ').slice(0, 200) };
}

function summaries(call: Call): z.input<typeof librarySummary>[] {
  return listLibraries(call.db, call.caller.user).map((library) => presentSummary(call, library));
}

async function detail(call: Call, guid: string): Promise<z.input<typeof libraryDetail>> {
  const library = findLibrary(call.db, call.caller.user, guid);
  const entries = await flatMapInSteps(entryPages(call.db, call.caller.user, library.id), (page) =>
    page.map(({ guid, type, createdAt, createdBy, value }) => ({
      guid,
      type,
      createdAt,
      createdBy,
      entity: value,
    })),
  );
  return { ...presentSummary(call, library), entries };
}

async function termsIn({ db }: Call, text: string): Promise<z.input<typeof term>[]> {
  const found = await extract(text, malwareNames(db), MOST_TERMS);
  if (found.length > MOST_TERMS)
    throw tooLarge(`A text can hold at most ${MOST_TERMS} terms. Send it in parts.`);
  return found.filter(isObservable).map(({ type, value }) => ({ entity: value, type }));
}

/** Clients of API 1.3 call a domain a URL, and some call a single address a block. */
function acceptedTypes(type: ObservableType): ObservableType[] {
  if (type === 'URL' || type === 'DOMAIN') return ['DOMAIN', 'URL'];
  return type === 'IP4' || type === 'IP6' || type === 'CIDR_BLOCK' ? ['IP4', 'IP6', 'CIDR_BLOCK'] : [type];
}

export const safelistOperations: Operation[] = [
  operation(
    {
      route: 'POST /2.0/safelist-libraries/extract',
      summary: 'The terms in a text',
      body: z.object({ text: z.string() }),
      response: z.array(term),
    },
    (call, { body }) => termsIn(call, body.text),
  ),

  operation(
    {
      route: 'POST /2.0/entities/parse',
      summary: 'The terms in a text that is sent as it is',
      textBody: true,
      body: z.string(),
      response: z.array(term),
    },
    (call, { body }) => termsIn(call, body),
  ),

  operation(
    {
      route: 'POST /2.0/safelist-libraries/migrate',
      audit: 'safelist-changed',
      summary: 'Copy the whitelist into a default library, unless that exists',
      response: z.array(librarySummary),
    },
    async (call) => {
      await migrateWhitelist(call.db, call.caller.user);
      return summaries(call);
    },
  ),

  operation(
    {
      route: 'GET /2.0/safelist-libraries',
      summary: "The company's libraries",
      response: z.array(librarySummary),
    },
    summaries,
  ),

  operation(
    {
      route: 'POST /2.0/safelist-libraries',
      audit: 'safelist-changed',
      summary: 'Create a library',
      body: z.object({ name: z.string().trim().min(3).max(120) }),
      response: librarySummary,
    },
    (call, { body }) => presentSummary(call, createLibrary(call.db, call.caller.user, body.name)),
  ),

  operation(
    {
      route: 'GET /2.0/safelist-libraries/:guid',
      summary: 'A library with its entries',
      response: libraryDetail,
    },
    (call, { path }) => detail(call, path.guid),
  ),

  operation(
    {
      route: 'PATCH /2.0/safelist-libraries/:guid',
      audit: 'safelist-changed',
      summary: 'Add entries to a library',
      body: z.object({ entries: longList(term, MOST_ENTRIES, { least: 1 }) }),
      response: libraryDetail,
    },
    async (call, { path, body }) => {
      findLibrary(call.db, call.caller.user, path.guid);
      const entities = await flatMapInSteps(body.entries, ({ entity, type }) => {
        const found = classifyAs(entity, acceptedTypes(type));
        if (!found) throw badRequest(`${quote(entity)} is not a value of type ${type}.`);
        return [found];
      });
      await addEntries(call.db, call.caller.user, path.guid, entities);
      return detail(call, path.guid);
    },
  ),

  operation(
    { route: 'DELETE /2.0/safelist-libraries/:guid', audit: 'safelist-changed', summary: 'Delete a library' },
    ({ db, caller }, { path }) => deleteLibrary(db, caller.user, path.guid),
  ),

  operation(
    {
      route: 'DELETE /2.0/safelist-libraries/:guid/:entryGuid',
      audit: 'safelist-changed',
      summary: 'Remove an entry from a library',
    },
    ({ db, caller }, { path }) => removeEntry(db, caller.user, path.guid, path.entryGuid),
  ),
];
