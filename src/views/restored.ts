import type { CopyRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { addMembers, copiesOf, type Later } from '../store/transfer/later.js';
import { findCopies, saveCopies } from '../store/views/copies.js';
import { membersOfSubjects } from '../store/views/members.js';
import { markStale } from '../store/views/stale.js';
import { tierOf } from './subject.js';

/** Carries the copies that were issued or revoked after a backup into its restore, to be judged again there. */
export async function carryCopies(tx: Db, { db, collections }: Later): Promise<void> {
  for (const [theirs, { key: view }] of collections) {
    for await (const rows of copiesOf(db, theirs)) {
      const found = await findCopies(
        tx,
        view,
        rows.map(({ subject }) => subject),
      );
      const restored = new Map(found.map((row) => [`${row.subject} ${row.rank}`, row]));
      const later = rows.filter((row) => isLater(row, restored.get(`${row.subject} ${row.rank}`)));
      await saveCopies(
        tx,
        later.map((row) => ({ ...row, view })),
      );

      const subjects = later.map(({ subject }) => subject);
      // Without its members, a sound copy would be revoked before the view had followed its sources.
      const members = (await membersOfSubjects(db, theirs, subjects)).flatMap((member) => {
        const source = collections.get(member.source)?.key;
        return source === undefined ? [] : { ...member, view, source };
      });
      await addMembers(tx, members);
      await markStale(
        tx,
        subjects.map((subject) => ({ view, tier: tierOf(subject), subject })),
      );
    }
  }
}

function isLater(row: CopyRow, restored: CopyRow | undefined): boolean {
  if (row.generation !== restored?.generation) return row.generation > (restored?.generation ?? 0);
  return restored.id !== null && (row.id === null || row.peak_confidence !== restored.peak_confidence);
}
