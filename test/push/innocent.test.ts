import { expect, it } from 'vitest';
import {
  domains,
  entryOf,
  grouping,
  indicator,
  lines,
  marked,
  observable,
  observedData,
  stix,
  withPattern,
} from './objects.js';
import { pushScene } from './rig.js';
import { RECONCILED, startSite } from './site.js';

it('what only an observation points at is not sent, in whatever order it comes', async () => {
  const rig = await pushScene();
  const [early, late, resolved, bare, listed, innocent] = domains(6).map((domain) => observable(domain));
  late.resolves_to_refs = [resolved.id];
  await rig.post([early, bare]);
  await rig.post([observedData([early, late, listed])]);
  await rig.post([late]);
  await rig.post([resolved]);
  const context = observedData([innocent], { labels: ['misp:type="domain"'] });
  await rig.push([grouping([listed, context, innocent]), listed, context, innocent]);
  expect((await rig.reports()).flatMap(lines).sort()).toEqual([bare.value, listed.value]);
  expect(await rig.served()).toHaveLength(9);
});

it("an e-mail's recipients and what a sandbox captured are not sent", async () => {
  const rig = await pushScene();
  const [sender, to, cc] = ['lure', 'victim', 'boss'].map((name) =>
    observable(`${name}@example.com`, { type: 'email-addr', id: stix('email-addr').id }),
  );
  const message = {
    type: 'email-message',
    id: stix('email-message').id,
    is_multipart: false,
    from_ref: sender.id,
    to_refs: [to.id],
    cc_refs: [cc.id],
  };
  const contacted = observable('time.example.com');
  const analysis = stix('malware-analysis', { product: 'sandbox', analysis_sco_refs: [contacted.id] });
  await rig.post([cc]);
  await rig.push([grouping([message, to]), message, sender, to, analysis, contacted]);
  expect((await rig.reports()).flatMap(lines).sort()).toEqual([sender.value, 'Open event'].sort());
});

it("both halves of MISP's domain|ip are sent only when it is meant for detection", async () => {
  const rig = await pushScene();
  function attribute(domain, value) {
    const address = observable(value, { type: 'ipv4-addr', id: stix('ipv4-addr').id });
    const halves = [address, observable(domain, { resolves_to_refs: [address.id] })];
    return [observedData(halves, { labels: ['misp:type="domain|ip"'] }), ...halves];
  }
  const [bad, victim] = [
    attribute('bad.example.com', '192.0.2.1'),
    attribute('victim.example.com', '192.0.2.2'),
  ];
  const detection = withPattern(
    "[domain-name:value = 'bad.example.com' AND domain-name:resolves_to_refs[*].value = '192.0.2.1']",
    { id: bad[0].id.replace('observed-data', 'indicator') },
  );
  const members = [...bad, detection, ...victim];
  await rig.push([grouping(members), ...members]);
  expect(await rig.text()).toBe('bad.example.com\n192.0.2.1');
});

it('a pushed indicator stops being served while its value is safelisted, with an opinion against it', async () => {
  const site = await startSite();
  const [early, late] = [indicator('a.example.com', marked('red')), indicator('A.example.com')];
  await site.push([early]);
  await site.analyst.whitelist('a.example.com');
  await site.run(RECONCILED);
  expect(entryOf(await site.push([late]), late).message).toMatch(/safelisted/);
  expect(await site.live('indicator')).toEqual([]);
  expect(await site.live('opinion')).toMatchObject([
    { opinion: 'strongly-disagree', object_refs: [early.id], ...marked('red') },
    { object_refs: [late.id] },
  ]);

  await site.analyst.unwhitelist('a.example.com');
  await site.run(RECONCILED);
  expect(await site.live('indicator')).toEqual([early, late]);
  expect(await site.live('opinion')).toEqual([]);
});
