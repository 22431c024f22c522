-- Edits the package as a user would, and fails unless the editor shows what it should.
local revloop, root = arg[1], arg[2]
local hold = vim.fn.getcwd() .. '/.git/hold'

local function await(what, condition)
  assert(vim.wait(120000, function() return not not condition() end, 10), 'never saw ' .. what)
end

local function open(file)
  local buffer = vim.fn.bufadd(root .. '/' .. file)
  vim.fn.bufload(buffer)
  local config = { name = 'revloop', cmd = { revloop, 'lsp' }, root_dir = root }
  return buffer, vim.lsp.get_client_by_id(vim.lsp.start(config, { bufnr = buffer }))
end

local suite, server = open('test/runtests.jl')
local source = open('src/Demo.jl')

local function save(code)
  vim.api.nvim_buf_set_lines(source, 2, 3, true, { 'value() = ' .. code })
  vim.api.nvim_buf_call(source, function() vim.cmd('silent write') end)
end

local function await_mark(buffer, text)
  await(text, function()
    local marks = vim.diagnostic.get(buffer)
    return #marks == 1 and marks[1].message:find(text, 1, true) ~= nil
  end)
  return vim.diagnostic.get(buffer)[1]
end

local function lens_on(line)
  local params = { textDocument = { uri = vim.uri_from_bufnr(suite) } }
  local lenses = server:request_sync('textDocument/codeLens', params, 120000, suite).result
  return vim.iter(lenses or {}):find(function(lens) return lens.range.start.line == line - 1 end)
end

local progress
vim.api.nvim_create_autocmd('LspProgress', {
  callback = function(event) progress = event.data.params.value.kind end,
})
await('the server start', function() return server.initialized end)

save('2')
local mark = await_mark(suite, '2 == 1')
assert(mark.lnum == 2 and mark.col == 4, vim.inspect(mark))
await('a failing lens', function() return lens_on(2) and lens_on(2).command.title:find('✗') end)

save('1 +)')
assert(await_mark(source, 'ParseError').lnum == 2)

save('error("boom")')
mark = await_mark(suite, 'boom')
assert(mark.user_data.lsp.relatedInformation[1].location.uri:find('Demo.jl$'), vim.inspect(mark))
await('the parse error go', function() return #vim.diagnostic.get(source) == 0 end)

-- Running another unit shows progress, and leaves this one's mark.
vim.fn.system({ revloop, 'check' })
await('a passing lens', function() return lens_on(5) and lens_on(5).command.title:find('✓') end)
vim.fn.mkdir(vim.fs.dirname(hold), 'p')
vim.fn.writefile({}, hold)
server:exec_cmd(lens_on(5).command, { bufnr = suite })
await('the unit run', function() return vim.fn.system({ revloop, 'status' }):find('gate\n') end)
await('progress', function() return progress == 'report' end)
os.remove(hold)
await('progress end', function() return progress == 'end' end)
assert(vim.fn.system({ revloop, 'status' }):find('filtered'))
await_mark(suite, 'boom')

-- A save starts a new loop.
vim.fn.system({ revloop, 'stop' })
save('1')
await('every mark go', function() return #vim.diagnostic.get() == 0 end)

server:stop()
await('the server exit', function() return vim.lsp.get_client_by_id(server.id) == nil end)
print('all seen')
