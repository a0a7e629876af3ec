import { ask } from './call.js'

/**
 * @typedef {object} Context
 * @property {string} cwd
 * @property {{ getSessionId(): string }} sessionManager
 * @property {{ notify(text: string, level: 'warning'): void }} ui
 * @typedef {{ toolName: string, input: unknown, content: object[], prompt: string, outcome: string, entries: object[] }} Event
 */

/** @param {{ on(name: string, handler: (event: Event, context: Context) => Promise<unknown>): void }} pi */
export default function checkrein(pi) {
  /**
   * @param {Context} context
   * @param {Omit<Parameters<typeof ask>[1], 'session' | 'cwd'>} request
   */
  async function send({ cwd, sessionManager, ui }, request) {
    const reply = await ask(cwd, { session: sessionManager.getSessionId(), cwd, ...request })
    if (reply.user) ui.notify(reply.user, 'warning')
    return reply
  }
  /** @param {string} content */
  const message = (content) => ({ customType: 'checkrein', content, display: true })
  /** @type {string | undefined} */
  let fromStart

  pi.on('session_start', async (_, context) => {
    fromStart = (await send(context, { event: 'start' })).agent
  })
  pi.on('before_agent_start', async ({ prompt }, context) => {
    await send(context, { event: 'prompt', prompt })
    const text = fromStart
    fromStart = undefined
    return text ? { message: message(text) } : undefined
  })
  pi.on('tool_call', async ({ toolName, input }, context) => {
    const { refuse } = await send(context, { event: 'before', tool: toolName, input })
    return refuse ? { block: true, reason: refuse } : undefined
  })
  pi.on('tool_result', async ({ toolName, input, content }, context) => {
    const { agent } = await send(context, { event: 'after', tool: toolName, input })
    return agent ? { content: [...content, { type: 'text', text: agent }] } : undefined
  })
  pi.on('agent_before_settle', async ({ outcome, entries }, context) => {
    const { refuse } = outcome === 'completed' ? await send(context, { event: 'stop' }) : {}
    return refuse ? { entries: [...entries, { type: 'custom_message', ...message(refuse) }], continue: true } : undefined
  })
  pi.on('session_shutdown', async (_, context) => void (await send(context, { event: 'end' })))
}
