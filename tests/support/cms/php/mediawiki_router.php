<?php
// Equivalent to the rewrite rules of MediaWiki's short URL manual.
require __DIR__ . '/access_log.php';
if (preg_match('~^/(wiki/|$|\?)~', $_SERVER['REQUEST_URI'])) {
    $_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/w/index.php';
    require $_SERVER['DOCUMENT_ROOT'] . '/w/index.php';
} else {
    return false;
}
