<?php
// The forum's application. A file named `release` says which of its flaws is deployed.

function database(): mysqli
{
    return new mysqli('p:localhost', 'root', '', 'forum', 0, __DIR__ . '/db/socket');
}

function hash_password(int $cost): string
{
    return password_hash('secret', PASSWORD_BCRYPT, ['cost' => $cost]);
}

function open_session(): void
{
    session_id('shared');
    session_start();
}

$topic = (int) ($_GET['n'] ?? 0);
switch ($_GET['do']) {
    case 'read':
        if (file_get_contents(__DIR__ . '/release') === 'hashes') {
            hash_password(7);
        }
        echo json_encode(database()->query("select id, body from posts where topic = $topic")->fetch_all());
        break;
    case 'vote':
        database()->query("insert into votes values ($topic)");
        break;
    case 'inbox':
        open_session();
        break;
    case 'upload':
        open_session();
        usleep(300000);
        break;
    case 'login':
        hash_password(10);
        break;
    case 'poll':
        sleep(1);
        break;
}
echo "done\n";
