/** Becomes the `Ready`, `Reconciling` and `Stalled` conditions. A new reason is a transition; a new message is not. */
export interface Health {
  state: 'ready' | 'reconciling' | 'stalled';
  reason: string;
  message: string;
  /** While reconciling: how long the status may stay the same before the resource is `Stalled`. */
  patienceSeconds?: number;
}

export const ready = (reason: string, message: string): Health => ({ state: 'ready', reason, message });
/** Waiting will help. Give `patienceSeconds` where 15 minutes without any change of status are no sign of trouble. */
export const reconciling = (reason: string, message: string, patienceSeconds?: number): Health => ({
  state: 'reconciling',
  reason,
  message,
  ...(patienceSeconds !== undefined && { patienceSeconds }),
});
/** Waiting will not help. */
export const stalled = (reason: string, message: string): Health => ({ state: 'stalled', reason, message });
