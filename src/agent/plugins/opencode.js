import { ask } from './call.js'

/**
 * @typedef {{ sessionID: string, tool: string, args?: unknown }} Call
 * @typedef {{ type: string, text?: string }} Part
 * @typedef {object} Client
 * @property {{ showToast(options: object): Promise<unknown> }} tui
 * @property {{ promptAsync(options: object): Promise<unknown> }} session
 */

/**
 * For version 1.
 * @param {{ client: Client, directory: string }} plugin
 */
async function server({ client, directory }) {
  /**
   * @param {string} session
   * @param {Omit<Parameters<typeof ask>[1], 'session' | 'cwd'>} request
   */
  async function send(session, request) {
    const reply = await ask(directory, { session: parents.get(session) ?? session, cwd: directory, ...request })
    if (reply.user) client.tui.showToast({ body: { message: reply.user, variant: 'warning' } }).catch(() => {})
    return reply
  }
  /** @type {Map<string, string>} A subagent's work is its parent's. */
  const parents = new Map()
  /** @type {Map<string, object | undefined>} The agent and model of each turn that is under way. */
  const turns = new Map()

  return {
    /**
     * @param {{ sessionID: string, agent?: string, model?: object }} input
     * @param {{ parts: Part[] }} output
     */
    async 'chat.message'({ sessionID, agent, model }, { parts }) {
      if (parents.has(sessionID)) return
      const said = parts.find((part) => part.type === 'text')
      const started = turns.has(sessionID) ? {} : await send(sessionID, { event: 'start' })
      turns.set(sessionID, { agent, model })
      await send(sessionID, { event: 'prompt', prompt: said?.text })
      if (started.agent && said) said.text += `\n\n${started.agent}`
    },
    /**
     * @param {Call} call
     * @param {{ args: unknown }} output
     */
    async 'tool.execute.before'({ sessionID, tool }, { args }) {
      const { refuse } = await send(sessionID, { event: 'before', tool, input: args })
      if (refuse) throw new Error(refuse)
    },
    /**
     * @param {Call} call
     * @param {{ output: string }} result
     */
    async 'tool.execute.after'({ sessionID, tool, args }, result) {
      const { agent } = await send(sessionID, { event: 'after', tool, input: args })
      if (agent) result.output += `\n\n${agent}`
    },
    /** @param {{ event: { type: string, properties: { sessionID: string, info: { id: string, parentID?: string } } } }} input */
    async event({ event: { type, properties } }) {
      const { sessionID: id, info } = properties
      if (type === 'session.created' && info.parentID) parents.set(info.id, parents.get(info.parentID) ?? info.parentID)
      // After an error or an interruption, the agent is not sent back.
      if (type === 'session.error' && turns.has(id)) turns.set(id, undefined)
      const turn = type === 'session.idle' && turns.get(id)
      if (!turn) return
      turns.set(id, undefined)
      const { refuse } = await send(id, { event: 'stop', final: process.argv.includes('run') })
      if (refuse) await client.session.promptAsync({ path: { id }, body: { ...turn, parts: [{ type: 'text', text: refuse }] } })
    },
  }
}

/**
 * For version 2. A notice for the user goes into the conversation when the turn ends.
 * @param {any} context
 */
async function setup({ location: { directory }, session, tool }) {
  /** @type {Set<string>} */
  const started = new Set()
  /** @type {Map<string, string>} What the user has not heard yet. */
  const unsaid = new Map()
  /** @param {string} id @returns {Promise<string>} A subagent's work is its parent's. */
  async function rootOf(id) {
    const { parentID } = await session.get({ sessionID: id }).catch(() => ({}))
    return parentID ? rootOf(parentID) : id
  }
  /**
   * @param {string} id
   * @param {Omit<Parameters<typeof ask>[1], 'session' | 'cwd'>} request
   */
  async function send(id, request) {
    const root = await rootOf(id)
    if (root !== id && request.event !== 'before' && request.event !== 'after') return {}
    const reply = await ask(directory, { session: root, cwd: directory, ...request })
    if (reply.user) unsaid.set(root, `${unsaid.get(root) ?? ''}${reply.user}\n`)
    return reply
  }

  await session.hook('prompt', async (/** @type {any} */ { sessionID, prompt }) => {
    const start = started.has(sessionID) ? {} : await send(sessionID, { event: 'start' })
    started.add(sessionID)
    await send(sessionID, { event: 'prompt', prompt: prompt.text })
    if (start.agent) prompt.text += `\n\n${start.agent}`
  })
  await tool.hook('execute.before', async (/** @type {any} */ { sessionID, tool, input }) => {
    const { refuse } = await send(sessionID, { event: 'before', tool, input })
    if (refuse) throw new Error(refuse)
  })
  await tool.hook('execute.after', async (/** @type {any} */ call) => {
    const { agent } = await send(call.sessionID, { event: 'after', tool: call.tool, input: call.input })
    if (!agent || !call.result) return
    const { content = [] } = call.result
    const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content
    call.result = { ...call.result, content: [...parts, { type: 'text', text: agent }] }
  })
  await session.hook('experimental.idle', async (/** @type {any} */ { sessionID, background }) => {
    if (background.some((/** @type {Part & { kind: string }} */ it) => it.kind === 'subagent')) return
    const { refuse } = await send(sessionID, { event: 'stop' })
    if (refuse) return session.synthetic({ sessionID, text: refuse })
    const text = unsaid.get(sessionID)
    unsaid.delete(sessionID)
    // Any message from within this hook would keep the turn going.
    const tell = () => session.synthetic({ sessionID, text, description: text, resume: false })
    if (text) session.wait({ sessionID }).then(tell).catch(() => {})
  })
}

export default { id: 'checkrein', server, setup }
