/** What a status tells the pusher. None of it names another account, or an object that the pusher did not send. */
export const MESSAGE = {
  waiting: 'Stored, and waiting to be sent to the service.',
  held: 'Held for review: it is on disk, and reaches nobody until a reviewer approves it.',
  rejected: 'Rejected by a reviewer:',
  overtaken: 'It was held for review until a later version or a revocation came, and is not served.',
  deletedWhileHeld: 'It was deleted while it was held for review.',
  feedback: 'It counts as feedback on the values that it is about.',
  tooWide: 'It does not count as feedback, since it is about more than 100 values.',
  cannotCreate: 'The bridge may not create reports behind this collection.',
  sourceOnly: 'A source fills this collection, and nothing else may be added to it.',
  local: 'Kept; this collection has no enclave behind it, so nothing is sent.',
  noEquivalent: 'Kept and served; the service has no equivalent.',
  noValues: 'Kept and served; it has no value that means something alone, so the service has no equivalent.',
  otherLanguage:
    'Kept and served; its pattern is not in the STIX language, so the service has no equivalent.',
  noSuchType: 'Kept and served; the service has no type for what its pattern tests.',
  notRepublished: 'The service has no equivalent, and this collection serves only what the service holds.',
  inactive: 'Kept; a revoked or benign object gives the service nothing.',
  observed: 'Kept; it is part of an observation and not an indicator, so it is not sent to the service.',
  published: 'Kept; the enclave already holds its value, so nothing was sent.',
  unchanged: 'Kept; the service already has its values.',
  olderVersion: 'Kept as an earlier version; a newer one is stored.',
  repeat: 'Already stored; nothing more was sent.',
  storedStands: 'A differing copy is already stored, and that one stands.',
  notTightened: "The stricter marking was not applied; that is for the object's owner, or the manage grant.",
  markedByReports:
    'The stricter marking was not applied: the bridge publishes this object under the marking of its reports. Re-mark those.',
  tightened: 'The stricter marking now holds for every version in the collection.',
  reserved: "This id is the bridge's own, so its text stands and this copy was not stored.",
  cannotWithdraw:
    'Kept, but the bridge may not update reports in this enclave, so its copy there stays as it is.',
  notSent: 'Kept; it was revoked, replaced, dropped or deleted, and no upstream report holds it.',
  twinUpstream: 'The enclave already holds a report with this very text, so nothing was sent.',
  safelisted: 'Its value is safelisted, so it is not served.',
  nothingToEdit: 'Its name, description, labels and marking ask for no change upstream.',
  untagged: 'It has no tags upstream, since they need the UPDATE permission, which the bridge lacks.',
  neverLoosened: 'The marking was not loosened.',

  notOwner: 'id: this object belongs to someone else; changing it needs the manage grant.',
  bridgeOwned: 'id: the bridge publishes this object, and only its reports can be annotated.',
  sameVersion:
    'modified: a different object is stored under this id and version; a change needs a later modified.',
  staleRevocation: 'modified: a later version is stored and stays live; a revocation needs a later modified.',
  standardRedefined: 'definition: this is the id of a standard marking, which cannot be redefined.',
  markingLooser:
    'definition: this marking already has a stricter meaning here, which stands; another meaning needs a new id.',
  markingStricter:
    'definition: this marking already has a looser meaning here. Yours holds for your own objects; give it a new id.',
  revocationFinal: 'revoked: this object has been revoked, which is final; what returns needs a new id.',
  versionNeedsUpdate:
    'modified: a new version needs the UPDATE permission in the enclave, which the bridge lacks.',
  markingNeedsUpdate:
    'object_marking_refs: a TLP tag needs the UPDATE permission in the enclave, which the bridge lacks.',
  staleEdit: 'modified: the bridge has published a later version; annotate that one.',
  editRevokes: 'revoked: a report that the bridge published cannot be revoked by a new version; DELETE it.',
  editsRedacted: 'description: this collection serves redacted text, which must not replace the original.',
} as const;

/** A message is repeated for each entry of a status that it concerns. */
const MOST_NAMED = 20;

export function upstreamReports(ids: readonly string[]): string {
  const more = ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : '';
  return `upstream ${ids.length > 1 ? 'reports' : 'report'} ${ids.slice(0, MOST_NAMED).join(', ')}${more}`;
}
