/** What the template tells every function. Read when used, so that importing a handler needs no environment. */
export const environment = {
  get stack(): string {
    return required('LULLPLANE_STACK');
  },
  get tableName(): string {
    return required('LULLPLANE_TABLE');
  },
  /** Set when the stack runs on a table that it did not create. It differs for each stack and table. */
  get attachment(): string | undefined {
    return process.env.LULLPLANE_ATTACHMENT;
  },
  /** Followed by a function's name, this is the URL of its queue. */
  get queueUrlPrefix(): string {
    return required('LULLPLANE_QUEUE_URL_PREFIX');
  },
  get eventBusName(): string {
    return required('LULLPLANE_EVENT_BUS');
  },
  /** Absent on a stack without alarms. */
  get alarmTopicArn(): string | undefined {
    return process.env.LULLPLANE_ALARM_TOPIC;
  },
  /** The one role that clusters and other accounts trust. */
  get accessRoleArn(): string {
    return required('LULLPLANE_ACCESS_ROLE');
  },
  get region(): string {
    return required('AWS_REGION');
  },
  /** The kinds deployed in this stack. */
  get kinds(): string[] {
    return required('LULLPLANE_KINDS').split(',');
  },
  get tracing(): boolean {
    return process.env.LULLPLANE_TRACING === 'true';
  },
  /** Replaces `https://<service>.googleapis.com` with `<this>/<service>`, as AWS_ENDPOINT_URL does for AWS. */
  get googleEndpoint(): string | undefined {
    return process.env.LULLPLANE_GOOGLE_ENDPOINT;
  },
};

function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the environment variable ${name} is not set`);
  return value;
}
