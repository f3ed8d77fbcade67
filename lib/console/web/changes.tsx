// Approve, retry, pause, resume and roll back: each is confirmed first.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ChangeName, ResourceView, RevisionView } from '../shapes.ts';
import { href } from './address.ts';
import { ask, COMMAND_SECONDS, epoch, type Refused } from './data.ts';
import { placeOf } from './resources.tsx';

interface Rollback {
  present: RevisionView;
  target: RevisionView;
}

export type Propose = (change: ChangeName, rollback?: Rollback) => void;

export interface Proposal {
  change: ChangeName;
  /** As it was when the button was pressed. If the resource changes meanwhile, the stack refuses. */
  view: ResourceView;
  rollback?: Rollback;
}

export const WORDS: Record<ChangeName, { verb: string; effect: string }> = {
  approve: { verb: 'Approve', effect: 'What waits for approval goes ahead.' },
  retry: { verb: 'Retry', effect: 'What failed is tried again.' },
  pause: { verb: 'Pause', effect: 'It is still watched, and nothing is changed until it is resumed.' },
  resume: { verb: 'Resume', effect: 'The changes that the pause held back are made.' },
  rollback: { verb: 'Roll back', effect: 'The manifest on the right is applied again.' },
};

interface Props {
  proposal: Proposal;
  onEnd: (result?: string) => void;
  children?: ComponentChildren;
}

export function Confirmation({ proposal: { change, view, rollback }, onEnd, children }: Props) {
  const { row, generation } = view;
  const { verb, effect } = WORDS[change];
  const dialog = useRef<HTMLDialogElement>(null);
  const [isSending, setIsSending] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const [word, setWord] = useState('');
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const send = async () => {
    setIsSending(true);
    const body = { change, generation, toGeneration: rollback?.target.generation, confirm: word.trim() || undefined };
    try {
      const path = href('/change', { key: row.key });
      const { result } = await ask<{ result: string }>(path, { body, seconds: COMMAND_SECONDS });
      dialog.current?.close(`${verb}: ${result === 'Unchanged' ? 'there was nothing to change' : 'accepted'}.`);
    } catch (error) {
      const { message } = error as Refused;
      const isOvertaken = message.includes('ifGeneration');
      setRefusal(
        isOvertaken ? 'It has changed since you asked, so nothing was done. Cancel, and look again.' : message,
      );
    }
    setIsSending(false);
    epoch.set(epoch.get() + 1);
  };
  const asksForWord = change === 'retry' && [row.message, refusal].some((text) => text?.includes('--confirm'));
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => onEnd(dialog.current?.returnValue)}>
      <h2 id="question">
        {verb} {row.name}?
      </h2>
      <p class="quiet">{placeOf(row)}</p>
      <p>{effect}</p>
      {children ?? (
        <p class={`callout ${row.standing}`}>
          <strong>{row.phase}</strong> {row.message}
        </p>
      )}
      {refusal && (
        <p class="callout stalled" role="alert">
          {refusal}
        </p>
      )}
      {asksForWord && (
        <label>
          The word after --confirm <input value={word} onInput={({ currentTarget }) => setWord(currentTarget.value)} />
        </label>
      )}
      <p class="controls">
        <button autofocus onClick={() => dialog.current?.close()}>
          Cancel
        </button>
        <button class="primary" disabled={isSending} onClick={() => void send()}>
          {isSending ? 'Sending…' : verb}
        </button>
      </p>
    </dialog>
  );
}
