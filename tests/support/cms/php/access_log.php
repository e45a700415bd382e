<?php
register_shutdown_function(fn() => file_put_contents(
    getenv('ACCESS_LOG'),
    http_response_code() . " {$_SERVER['REQUEST_METHOD']} {$_SERVER['REQUEST_URI']}\n",
    FILE_APPEND
));
