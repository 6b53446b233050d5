import { addCollection } from '../../src/operations/collections.js';
import { giveFeedback } from '../../src/operations/feedback.js';
import { addView } from '../../src/operations/views.js';
import { findAccount } from '../../src/store/accounts/accounts.js';
import { marked, report } from '../push/objects.js';
import { consoleScene, indicator, stix } from './rig.js';

/**
 * A community at work: the enclaves Alpha and Beta, the local collection `members` with review, and the view
 * `firewall`. `ana` is a member, `rita` reviews `members`, and `admin` runs it all.
 */
export async function communityScene(options = {}) {
  const rig = await consoleScene(options);
  const { bridge } = rig;
  await rig.run(1);
  await addCollection(bridge.context, 'members', {
    title: 'Members',
    'default-tlp': 'green',
    review: 'flagged',
  });
  await addView(bridge.context, 'firewall', { title: 'Firewall', from: '*', 'min-confidence': '70' });
  const people = {
    admin: await rig.operator({ name: 'admin' }),
    rita: await bridge.account(['members:read,write,manage', 'firewall:read'], {
      name: 'rita',
      maxTlp: 'amber',
      organisation: 'Sector CERT',
    }),
    ana: await bridge.account(['members:read,write', `${rig.alpha}:read`, 'firewall:read'], {
      name: 'ana',
      maxTlp: 'green',
      organisation: 'Acme',
    }),
    bob: await bridge.account(['members:read,write'], {
      name: 'bob',
      maxTlp: 'green',
      organisation: 'Borealis Bank',
    }),
  };

  const values = ['198.51.100.7', '198.51.100.8'].map((address) =>
    indicator(address, { confidence: 85, labels: ['c2'] }),
  );
  const actor = stix('threat-actor', {
    name: 'Quiet Otter',
    aliases: ['Lutra'],
    external_references: [{ source_name: 'catalogue', external_id: 'G9001' }],
  });
  const link = stix('relationship', {
    relationship_type: 'indicates',
    source_ref: values[0].id,
    target_ref: actor.id,
  });
  const writeUp = report([...values, actor, link], {
    name: 'Invoices from pay[.]example[.]net',
    description:
      'Mail links to hxxps://pay[.]example[.]net/invoice, and the loader calls 198[.]51[.]100[.]7.',
    ...marked('green'),
  });
  await people.bob.post('members', [...values, actor, link, writeUp]);
  await rig.run(1);

  return {
    ...rig,
    ...people,
    objects: { values, actor, link, writeUp },
    /** Something that a guard holds for review. */
    hold: (address, from = people.bob) => from.post('members', [indicator(address, { confidence: 90 })]),
    async callHarmless(value, name = 'ana', comment = 'Our own mail gateway') {
      const operator = await findAccount(bridge.store.read, name);
      await giveFeedback({ ...bridge.context, operator }, { value, verdict: 'false-positive', comment });
    },
  };
}
