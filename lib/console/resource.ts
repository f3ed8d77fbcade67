import { stringify } from 'yaml';
import type { Transition } from '../api/events.ts';
import type { ObservedResource } from '../api/resource.ts';
import { plural } from '../api/values.ts';
import { changeOf, gapBefore, sectionsOf } from '../client/presentation.ts';
import { type Html, html } from './html.ts';
import { ago, badge, progressBar, table } from './parts.ts';

export const MAX_ROWS = 200;

const sentenceCase = (header: string) => header.charAt(0) + header.slice(1).toLowerCase();

export function resourceView(resource: ObservedResource, details: ReadonlyMap<string, unknown>): Html {
  const { kind, metadata, spec, status } = resource;
  const conditions = status.conditions.map((c) => [c.type, c.status, c.reason, c.message, ago(c.lastTransitionTime)]);
  const sections = sectionsOf(resource, details).map(
    ({ title, headers, rows }) =>
      html`<h2>${title}${rows.length > MAX_ROWS && `, the first ${MAX_ROWS} of ${rows.length}`}</h2>${table(headers.map(sentenceCase), rows.slice(0, MAX_ROWS))}`,
  );
  return html`<h1>${metadata.name} ${badge(resource)}</h1>
    <p class="quiet">${[kind, metadata.cluster, metadata.namespace].filter(Boolean).join(' · ')} · generation ${metadata.generation} · reconciled ${ago(metadata.lastReconcileTime)}</p>
    <p>${progressBar(resource)}</p>
    <h2>Conditions</h2>
    ${table(['Type', 'Status', 'Reason', 'Message', 'Since'], conditions)} ${sections}
    <details><summary>Spec</summary><pre class="card">${stringify(spec, { lineWidth: 0 })}</pre></details>`;
}

/** Newest first. */
export function timeline(history: Transition[]): Html {
  const entries = history.map((transition, index) => {
    const { type, time, reason, message, command } = transition;
    const gap = gapBefore(history, index);
    return html`<li class="${type}">
        <strong>${type === 'Phase' ? changeOf(transition) : reason}</strong> ${message}
        <div class="quiet">${ago(time)} · command ${command.id} from ${command.sender}</div>
      </li>
      ${gap > 0 && html`<li class="quiet">${plural(gap, 'transition')} expired or lost</li>`}`;
  });
  return html`<h2>Timeline</h2><ol class="timeline">${entries.toReversed().slice(0, MAX_ROWS)}</ol>`;
}
